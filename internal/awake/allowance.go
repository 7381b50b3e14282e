package awake

import "time"

// Allowance is a span of time that is used up only while it runs and the machine is awake.
type Allowance struct{ Left time.Duration }

// Run calls spent if the time runs out before pause is called.
func (a *Allowance) Run(spent func()) (pause func()) {
	pausing, paused := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(paused)
		for a.Left > 0 {
			began, slice := time.Now(), min(a.Left, step)
			select {
			case <-time.After(slice):
				a.Left -= slice
			case <-pausing:
				a.Left -= min(time.Since(began), slice)
				return
			}
		}
		spent()
	}()
	return func() {
		close(pausing)
		<-paused
	}
}
