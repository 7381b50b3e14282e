package pinned

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"
)

const reportEvery = 3 * time.Second

// report writes a line now and then on how much has reached dir, until stop is called.
func report(progress io.Writer, dir string) (stop func()) {
	start := time.Now()
	ticker := time.NewTicker(reportEvery)
	done := make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				fmt.Fprintf(progress, "  %d MB written, %s\n", size(dir)/1e6, time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// size passes over the files that go while it looks.
func size(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
