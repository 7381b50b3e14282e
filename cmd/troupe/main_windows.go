package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "troupe runs on Linux and macOS. On Windows, use it inside WSL 2: run `wsl --install`, then install\n"+
		"troupe there, and keep your repositories in WSL's own file system (https://learn.microsoft.com/windows/wsl/install).")
	os.Exit(1)
}
