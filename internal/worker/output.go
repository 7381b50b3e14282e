package worker

import "bytes"

// How much of a long output is kept.
const (
	headSize = 16 << 10
	tailSize = 64 << 10
)

// bothEnds keeps the start and the end of what is written to it. Some commands print the cause first, and most last.
type bothEnds struct {
	head, tail []byte
	cut        bool
}

func (b *bothEnds) Write(data []byte) (int, error) {
	room := min(headSize-len(b.head), len(data))
	b.head, b.tail = append(b.head, data[:room]...), append(b.tail, data[room:]...)
	if over := len(b.tail) - tailSize; over > 0 {
		b.tail, b.cut = b.tail[over:], true
	}
	return len(data), nil
}

// String cuts between words, since half of a secret would pass the mask.
func (b *bothEnds) String() string {
	if !b.cut {
		return string(b.head) + string(b.tail)
	}
	const separators = " \t\r\n\"',"
	head, tail := b.head[:max(0, bytes.LastIndexAny(b.head, separators))], []byte(nil)
	if at := bytes.IndexAny(b.tail, separators); at >= 0 {
		tail = b.tail[at+1:]
	}
	return string(head) + "\n…\n" + string(tail)
}
