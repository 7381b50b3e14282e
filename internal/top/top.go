// Package top is the live dashboard of every director and worker.
package top

import (
	"context"
	"os"

	"troupe/internal/client"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

// Run shows the dashboard on the process's terminal until the user quits or ctx ends.
func Run(ctx context.Context, watcher *client.Client, color bool) error {
	ctx, cancel := context.WithCancel(ctx)
	source := newSource(ctx, watcher)
	defer source.close()
	defer cancel()
	// A daemon that cannot start is an ordinary error, printed on the ordinary screen.
	first := source.next("")
	if first.err != nil {
		return first.err
	}
	profile := colorprofile.ASCII
	if color {
		profile = colorprofile.ANSI
	}
	userHome, _ := os.UserHomeDir()
	m := &model{source: source, board: board{userHome: userHome}, drafts: map[string]string{}}
	m.board.take(first)
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithColorProfile(profile)).Run()
	if ctx.Err() != nil {
		return nil
	}
	return err
}
