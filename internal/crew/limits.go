package crew

// The limits that docs/reliability.md states.
const (
	// MaxText is the most bytes that a brief, an answer or a steer may have.
	MaxText   = 4 << 20
	maxResult = 32 << 20
	maxUnread = 100
	maxLive   = 1000

	// The session and the envelope keep what a transcript cuts.
	maxEntry      = 256 << 10
	maxTranscript = 32 << 20
	maxLateEntry  = 200
)
