package mcp

import (
	"context"
	"maps"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/conversation"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// A client can drop a result without a word. Where its transcript can be read, an outcome counts as read only once it is
// there, and is sent again after a turn that ended without it. Elsewhere the answer is all that a server can know.

const (
	// maxSends is when an outcome counts as read regardless, in case the transcript has a form that troupe does not know.
	maxSends = 3
	// recordingTime is how long a client may take to record a result that it has.
	recordingTime = 5 * time.Second
)

// handOver records that a result's outcomes go to the client, and returns those that count as read at once.
func (d *director) handOver(result *tools.Result) (read []run.Receipt) {
	if len(result.Receipts) == 0 || !d.transcript.Read().Found {
		return result.Receipts
	}
	result.Text += "\n" + d.transcript.Marks(result.Receipts)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, receipt := range result.Receipts {
		if d.sends[receipt]++; d.sends[receipt] >= maxSends {
			read = append(read, receipt)
		} else {
			d.pending[receipt] = time.Now()
		}
	}
	return read
}

// confirm marks outcomes as read.
func (d *director) confirm(ctx context.Context, receipts []run.Receipt) {
	if d.session.Confirm(ctx, receipts) != nil {
		d.session.Release(receipts)
	}
	d.session.EndTurn()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, receipt := range receipts {
		delete(d.pending, receipt)
		delete(d.sends, receipt)
	}
}

// confirmRecorded confirms the pending outcomes that have reached the transcript.
func (d *director) confirmRecorded(ctx context.Context) {
	d.confirming.Lock()
	defer d.confirming.Unlock()
	d.mu.Lock()
	pending := slices.Collect(maps.Keys(d.pending))
	d.mu.Unlock()
	if len(pending) > 0 {
		d.transcript.Read()
		d.confirm(ctx, slices.DeleteFunc(pending, func(receipt run.Receipt) bool { return !d.transcript.Has(receipt) }))
	}
}

// settle comes before a call. It takes back what the client has dropped, so that the call can bring it again.
func (d *director) settle(ctx context.Context, newTurn bool) {
	d.mu.Lock()
	checked := d.checked
	d.mu.Unlock()
	if !checked {
		// An earlier server may have died between the client's recording an outcome and its confirming that.
		_, err := missing(ctx, d.link, d.transcript)
		checked = err == nil
	}
	d.confirmRecorded(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checked = checked
	for receipt, since := range d.pending {
		// Within a turn a script may still print it, which is worth waiting for while there is anything else to wait for.
		if newTurn || d.board.Live == 0 && time.Since(since) > recordingTime {
			delete(d.pending, receipt)
			d.session.Release([]run.Receipt{receipt})
		}
	}
}

// awaitRecording returns once the client has recorded these outcomes, or has had the time to.
func (d *director) awaitRecording(receipts []run.Receipt) {
	for began := time.Now(); time.Since(began) < recordingTime && d.ctx.Err() == nil; time.Sleep(tick) {
		d.mu.Lock()
		pending := slices.ContainsFunc(receipts, func(receipt run.Receipt) bool { return !d.pending[receipt].IsZero() })
		d.mu.Unlock()
		if !pending {
			return
		}
	}
}

// missing are a director's unread outcomes, once it has confirmed those that the transcript has.
func missing(ctx context.Context, conn api.Conn, transcript *conversation.Transcript) (absent []run.Receipt, _ error) {
	unread, err := api.Unread.Call(ctx, conn, nil)
	if err != nil || len(unread) == 0 {
		return nil, err
	}
	transcript.Read()
	var recorded []run.Receipt
	for _, o := range unread {
		if receipt := o.Run.Receipt(); transcript.Has(receipt) {
			recorded = append(recorded, receipt)
		} else {
			absent = append(absent, receipt)
		}
	}
	if len(recorded) > 0 {
		_, err = api.Acknowledge.Call(ctx, conn, recorded)
	}
	return absent, err
}

// maxWakes is how often a model is woken for one outcome. One that never reads it must not be woken for ever.
const maxWakes = 2

// worthWaking is false once each of these outcomes has had its share of wakings.
func worthWaking(news []run.Receipt, told map[run.Receipt]int) bool {
	return slices.ContainsFunc(news, func(receipt run.Receipt) bool { return told[receipt] < maxWakes })
}

// afterWaking counts one more for each, and forgets the outcomes that have been read.
func afterWaking(news []run.Receipt, told map[run.Receipt]int) map[run.Receipt]int {
	counts := map[run.Receipt]int{}
	for _, receipt := range news {
		counts[receipt] = told[receipt] + 1
	}
	return counts
}
