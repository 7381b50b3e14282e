package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
)

var (
	// hiddenName matches the variables that DSH keeps from a worker's commands, and Run from setups and checks.
	hiddenName = lazy.Regexp(`(?i)KEY|TOKEN|SECRET|PASSWORD|^DSH_`)
	word       = lazy.Regexp(`\w+`)
	// someModules is a Maven command that builds a part of the project.
	someModules = lazy.Regexp(`\bmvnw?\b.* (-pl|--projects)\b`)
	// turnedAway is how a failure reads when a registry or a database got no credential.
	turnedAway = lazy.Regexp(`(?i)\b(E40[13]|ENEEDAUTH|unauthori[sz]ed|403 forbidden|authentication (failed|required)|no password supplied)\b`)
)

// Remedy names the settings that may let a failed setup or check pass, if its output suggests any.
func (p Place) Remedy(command string, exitCode int, output string) string {
	var remedies []string
	if denied := p.FindDenialOf(command, exitCode, output, []string{p.root()}); denied.grantable {
		remedies = append(remedies, cmp.Or(denied.what, "a write")+" was denied: "+denied.Line)
	}
	if names := p.missedVariables(command, output); len(names) > 0 {
		remedies = append(remedies, fmt.Sprintf("it cannot see %s (if it should, add that to `passEnv` in %s)",
			render.List(names), p.Home.Settings()))
	}
	if someModules().MatchString(command) && strings.Contains(output, "Could not resolve dependencies") {
		remedies = append(remedies, "the jars that you have installed are not used, so give Maven `-am` to build the modules that `-pl` needs")
	}
	return strings.Join(remedies, "; ")
}

// missedVariables are the hidden ones that a command or its output names. If it was turned away and
// names none, as npm is without the token in an .npmrc, they are all but the model providers' keys.
func (p Place) missedVariables(command, output string) []string {
	hidden := p.Launch.Env.Only(func(name string) bool { return hiddenName().MatchString(name) && !p.passes(name) })
	words := word().FindAllString(command+"\n"+output, -1)
	missed := hidden.Only(func(name string) bool { return slices.Contains(words, name) })
	if len(missed) == 0 && turnedAway().MatchString(output) {
		missed = hidden.Only(func(name string) bool {
			return !strings.HasSuffix(name, "_API_KEY") && !strings.HasPrefix(name, "DSH_")
		})
	}
	return slices.Sorted(maps.Keys(missed))
}

// passes reports whether commands get a variable even if DSH would hide it.
func (p Place) passes(name string) bool {
	// DSH would hide GIT_CONFIG_KEY_n and leave GIT_CONFIG_COUNT, which breaks git.
	return slices.Contains(p.Config.PassEnv, name) || strings.HasPrefix(name, "GIT_CONFIG_KEY_")
}
