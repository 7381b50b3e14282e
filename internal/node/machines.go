package node

import "errors"

var (
	// ErrLost ends an attempt whose link to another machine has broken. That machine may yet come back.
	ErrLost = errors.New("its machine was cut off")
	// ErrGone means that another machine has not been heard for a lease.
	ErrGone = errors.New("its machine is gone")
	// ErrNoMachine means that no other machine may do the work.
	ErrNoMachine = errors.New("no other machine can take it")
)

// IsCutOff is true of ErrLost and ErrGone.
func IsCutOff(err error) bool { return errors.Is(err, ErrLost) || errors.Is(err, ErrGone) }

// Slot is a place to work. Machine is empty for the daemon's own, and Number is TROUPE_SLOT there.
type Slot struct {
	Machine string
	Number  int
}

// Offer is a run's wait for a slot on another machine, and then that slot.
type Offer interface {
	// Ready closes once Slot has its answer, which may be ErrGone or ErrNoMachine.
	Ready() <-chan struct{}
	Slot() (Slot, error)
	// Held is false once the machine has taken the slot back, as when its node has restarted.
	Held() bool
	// HasRival reports whether a machine besides the one that took it could have.
	HasRival() bool
	// Obstacle says why no machine takes it, unless they are only busy. Any goroutine may ask.
	Obstacle() string
	// Release withdraws the offer, or frees the slot.
	Release()
}
