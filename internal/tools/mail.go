package tools

import (
	"slices"
	"strings"

	"troupe/internal/crew"
	"troupe/internal/run"
)

// maxMessage keeps merged outcomes below the size at which hosts abridge a text. The rest come in the next message.
const maxMessage = 32 << 10

// Receipt names one outcome. A run's id alone would not: a question that is killed has two.
type Receipt string

func receiptOf(r run.Run) Receipt { return Receipt(r.ID + ":" + string(r.State)) }

// Message is a text for a director. Its outcomes count as read once their receipts are acknowledged.
type Message struct {
	Text     string    `json:"text"`
	Receipts []Receipt `json:"receipts,omitempty"`
}

// Append adds another message, unless that is empty.
func (m *Message) Append(other Message) {
	if other.Text != "" {
		m.Text, m.Receipts = m.Text+"\n\n"+other.Text, slices.Concat(m.Receipts, other.Receipts)
	}
}

// Collect merges the director's unread outcomes, but for those underway. Without any, the message is empty.
func Collect(client *crew.Client, underway []Receipt) (Message, error) {
	own, err := client.Own()
	if err != nil {
		return Message{}, err
	}
	return merge(client, unread(own, underway))
}

// Acknowledge records that these outcomes are in the director's context.
func Acknowledge(client *crew.Client, receipts []Receipt) error {
	own, err := client.Own()
	var ids []string
	for _, r := range unread(own, nil) {
		if slices.Contains(receipts, receiptOf(r)) {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) == 0 {
		return err
	}
	return client.Acknowledge(ids)
}

// unread is the runs whose outcomes are yet to be sent, in the order that they ended.
func unread(own []crew.Listed, underway []Receipt) []run.Run {
	var runs []run.Run
	for _, l := range own {
		if l.State.Ended() && !l.Read && !slices.Contains(underway, receiptOf(l.Run)) {
			runs = append(runs, l.Run)
		}
	}
	slices.SortStableFunc(runs, func(a, b run.Run) int { return a.Ended.Compare(b.Ended) })
	return runs
}

func merge(client *crew.Client, ended []run.Run) (Message, error) {
	var message Message
	var texts []string
	size := 0
	for _, r := range ended {
		waited, err := client.Look(r.ID)
		if err != nil {
			return Message{}, err
		}
		text := labelled(client, *waited.Outcome)
		if size += len(text); size > maxMessage && len(texts) > 0 {
			break
		}
		texts = append(texts, text)
		message.Receipts = append(message.Receipts, receiptOf(waited.Outcome.Run))
	}
	message.Text = strings.Join(texts, "\n\n")
	return message, nil
}
