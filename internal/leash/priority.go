package leash

// lowerBy is how much nicer than the daemon a low leash's commands are. At 10 one gets about a tenth of the share of a normal process.
const lowerBy = 10
