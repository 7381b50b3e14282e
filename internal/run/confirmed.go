package run

import "strings"

// LaterReport goes between the final messages of a run's turns.
const LaterReport = "\n\nLater: "

// ConfirmWord starts a line that says a path is to be merged as it is.
const ConfirmWord = "confirmed:"

// Confirmed are the paths on such lines of a text.
func Confirmed(text string) (paths []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, " \t-*`\ufeff")
		if len(line) > len(ConfirmWord) && strings.EqualFold(line[:len(ConfirmWord)], ConfirmWord) {
			paths = append(paths, strings.Trim(line[len(ConfirmWord):], " \t\r\n*`\""))
		}
	}
	return paths
}
