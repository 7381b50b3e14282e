package clients

import (
	"context"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
	"troupe/internal/tools"
)

type object = map[string]any

const codexPrefix = "mcp__troupe."

// model plays a director, one request at a time.
type model struct {
	t     testing.TB
	brief string
	// prefix is what the client puts before troupe's tools.
	prefix   string
	requests chan request
	// request is the one that waits for an answer.
	request
}

type request struct {
	scripted.Request
	answer chan scripted.Reply
}

func newModel(r *rig.Rig, prefix string) *model {
	m := &model{t: r.T, prefix: prefix, requests: make(chan request, 100)}
	m.brief = r.Scripted(func(ctx context.Context, asked scripted.Request) scripted.Reply {
		if len(asked.Tools) == 0 || strings.Contains(string(asked.Raw), `"format":{"type":"json_schema"`) {
			return scripted.Say(`{"title": "A title"}`)
		}
		answer := make(chan scripted.Reply, 1)
		m.requests <- request{asked, answer}
		select {
		case reply := <-answer:
			return reply
		case <-ctx.Done():
			return scripted.Reply{Drop: true}
		}
	}).Brief
	return m
}

// next waits for a request, and returns what is new in it.
func (m *model) next() string {
	m.t.Helper()
	m.request = rig.Receive(m.t, "a request of "+m.brief, m.requests)
	return m.Since()
}

// do answers with a call, and returns what came of it.
func (m *model) do(reply scripted.Reply) string {
	m.t.Helper()
	m.answer <- reply
	return m.next()
}

func (m *model) call(tool string, args object) string {
	m.t.Helper()
	return m.do(scripted.Tool(m.prefix+tool, args))
}

func (m *model) spawn(label string, w *rig.Actor) string {
	m.t.Helper()
	text := m.call("dsh_spawn", object{"label": label, "task": w.Brief})
	rig.Contains(m.t, text, "label="+label)
	return text
}

func (m *model) endTurn() { m.answer <- scripted.Say("That is all for now.") }

// woken checks that the next request is for one outcome's news, and reads that.
func (m *model) woken() string {
	m.t.Helper()
	rig.Contains(m.t, m.next(), tools.News(1))
	return m.call("dsh_wait", nil)
}

// hasOnce checks that a worker's words are in the context once, in a tool's result.
func (m *model) hasOnce(words string) {
	m.t.Helper()
	rig.Equal(m.t, "times that the context has "+words, strings.Count(string(m.Raw), words), 1)
	rig.Equal(m.t, words+" in a result", slices.ContainsFunc(m.Messages, func(message scripted.Message) bool {
		return message.Role == "tool" && strings.Contains(message.Text, words)
	}), true)
}

// isQuiet checks that no request waits, once the client has exited.
func (m *model) isQuiet() {
	m.t.Helper()
	rig.Equal(m.t, "further requests", len(m.requests), 0)
}
