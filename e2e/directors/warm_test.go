package directors

import (
	"testing"

	"troupe/e2e/rig"
)

func TestAnMCPServerBootsDSHBeforeItsFirstCall(t *testing.T) {
	r := rig.Own(t)
	boot := r.Tether()
	r.Write(r.Home+"/slow-dsh", "#!/bin/bash\n"+boot.Command+"\n")
	startMCP(r.With("DSH_BINARY", r.Home+"/slow-dsh"), "")
	boot.Release()
}
