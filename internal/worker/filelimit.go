package worker

import "troupe/internal/dsh"

// FileLimit is for the tools that load a whole file into the host, which all sessions share. docs/reliability.md states it.
func FileLimit() dsh.FileLimit {
	return dsh.FileLimit{
		Tools: []string{"edit", "str_replace_editor"}, Bytes: 8 << 20,
		Refusal: "the file is over this tool's limit of 8 MiB; use a command, such as sed",
	}
}
