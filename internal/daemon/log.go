package daemon

import (
	"fmt"
	"log"
	"os"
)

const maxLog = 1 << 20

// logTo starts each line with the pid, which messages send the user to the log for.
func logTo(file *os.File) {
	log.SetPrefix(fmt.Sprintf("[%d] ", os.Getpid()))
	log.SetOutput(boundedLog{file})
}

// boundedLog is a file, opened for appending, that starts afresh when it is full. A panic is written to the same one.
type boundedLog struct{ file *os.File }

func (l boundedLog) Write(line []byte) (int, error) {
	if info, err := l.file.Stat(); err == nil && info.Size()+int64(len(line)) > maxLog {
		if err := l.file.Truncate(0); err != nil {
			return 0, err
		}
	}
	return l.file.Write(line)
}
