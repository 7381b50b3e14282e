//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

func startUnderLandlock(*exec.Cmd, Policy) error { return errors.ErrUnsupported }
