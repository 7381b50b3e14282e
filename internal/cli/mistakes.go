package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// otherNames are what people try for a command, from other tools.
var otherNames = map[string][]string{
	"kill": {"stop", "cancel", "abort"},
	"list": {"status", "ps"},
	"run":  {"resume", "start"},
	"land": {"merge", "apply"},
	"send": {"steer"},
}

// explainMistakes puts the remedy into the errors that cobra finds in a command line.
func explainMistakes(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(explainFlag)
	cmd.SuggestFor = otherNames[cmd.Name()]
	if validate := cmd.Args; validate != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := validate(cmd, args)
			if _, explained := errors.AsType[usageError](err); err == nil || explained {
				return err
			}
			return usagef("wrong number of arguments; the form is `%s`", cmd.UseLine())
		}
	}
	for _, sub := range cmd.Commands() {
		explainMistakes(sub)
	}
}

func explainFlag(_ *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Value.Type() == "duration" {
		return usagef("--%s is %.40q; write a duration with its unit, such as 90s, 10m or 1h30m", invalid.GetFlag().Name, invalid.GetValue())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.ContainsAny(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " \n") {
		return usagef("a text that starts with - is read as a flag; put -- before it")
	}
	return err
}
