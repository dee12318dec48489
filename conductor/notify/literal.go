package notify

import (
	"regexp"
	"strings"

	"unironic/internal/redact"
)

const zeroWidthSpace = "\u200b"

// lookalikes replaces what acts even inside inline code: a backtick ends it, and both Slack and Mattermost's server read
// <…> as a link or a mention. Slack's entities would not do, since Mattermost shows them as they are in code.
var lookalikes = strings.NewReplacer("`", "'", "<", "＜", ">", "＞", "&", "＆")

// activeStart matches from the character after which a mention, a URL, a host's name, a Markdown link or an emoji can be
// broken. Slack makes links inside inline code too, and a notification's preview may drop the backticks.
var activeStart = regexp.MustCompile(`^(@\S|://|\.\pL{2}|\]\(|:[\w+-]{3,}:|:[+-]1:)`)

// literal shows a machine's or a user's words, on one line and cut to limit characters, so that a chat acts on nothing
// in them. It is empty if they are.
func literal(words string, limit int) string {
	words = lookalikes.Replace(redact.Line(words, limit))
	if words == "" {
		return ""
	}
	var code strings.Builder
	for i, char := range words {
		if code.WriteRune(char); activeStart.MatchString(words[i:]) {
			code.WriteString(zeroWidthSpace)
		}
	}
	return "`" + code.String() + "`"
}
