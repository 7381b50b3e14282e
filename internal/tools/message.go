package tools

import (
	"context"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
)

// maxMessage keeps merged outcomes below the size at which hosts abridge a text. The rest come in the next message.
const maxMessage = 32 << 10

// Message is a text for a director. Its outcomes count as read once their receipts are acknowledged.
type Message struct {
	Text     string        `json:"text"`
	Receipts []run.Receipt `json:"receipts,omitempty"`
}

// Append adds another message, unless that is empty.
func (m *Message) Append(other Message) {
	if m.Text == "" {
		*m = other
	} else if other.Text != "" {
		m.Text, m.Receipts = m.Text+"\n\n"+other.Text, slices.Concat(m.Receipts, other.Receipts)
	}
}

// MessageOf words outcomes that the model did not ask for by name, as many as fit. Without any it is empty.
func MessageOf(ctx context.Context, conn api.Conn, outcomes []api.Outcome) (message Message) {
	for _, o := range outcomes {
		text := labelled(ctx, conn, o)
		if message.Text != "" && len(message.Text)+len(text) > maxMessage {
			break
		}
		message.Append(Message{Text: text, Receipts: []run.Receipt{o.Run.Receipt()}})
	}
	return message
}
