package api

import (
	"strconv"
	"strings"

	"troupe/internal/render"
)

// Machines lists this machine and then the nodes, once the daemon has caught up with the settings and the added machines.
const Machines Method[MachinesRequest, []Machine] = "machines"

// MachinesRequest may name an added machine to wait for, until it is present or has failed.
type MachinesRequest struct {
	Await string `json:"await,omitempty"`
}

// The states of a machine.
const (
	MachinePresent    = "present"
	MachineConnecting = "connecting"
	MachineAbsent     = "absent"
)

// Machine is this one or a node.
type Machine struct {
	Name string `json:"name"`
	// Host is set for one that was added through ssh.
	Host     string `json:"host,omitempty"`
	Platform string `json:"platform"`
	Slots    int    `json:"slots"`
	Busy     int    `json:"busy"`
	State    string `json:"state"`
	// Problem is why it gets no runs, or not all. This machine's is why it reaches no node.
	Problem string `json:"problem,omitempty"`
}

// Line is the machine as a pipe gets it.
func (m Machine) Line() string {
	fields := []string{m.Name, "state=" + m.State, render.Field("platform", m.Platform), "busy=" + strconv.Itoa(m.Busy), "slots=" + strconv.Itoa(m.Slots)}
	if m.Host != "" {
		fields = append(fields, render.Field("host", m.Host))
	}
	if m.Problem != "" {
		fields = append(fields, render.Field("problem", m.Problem))
	}
	return strings.Join(fields, " ")
}
