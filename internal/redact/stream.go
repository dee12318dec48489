package redact

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// tokenPiece is how much of a random token gives it away, so that one cut by other output is hidden too.
	tokenPiece = 10
	// secretPiece bounds the work for each byte. A longer secret is looked for in pieces of about this size.
	secretPiece = 64
	// harmlessStart is how much of a secret's beginning a pause lets through. Most text ends in so little of one.
	harmlessStart = 3
	maxHeld       = 4096
	maxSequence   = 32
	escape        = 0x1b
)

// Stream hides known secrets in what a terminal is sent. It finds one that is split across writes, or broken up by
// white space, line ends and cursor movements. The zero value hides nothing.
type Stream struct {
	words wordSet
	// before is the last of the text that was returned, and masking says whether its end was hidden.
	before  []byte
	masking bool
	// held may be the beginning of a secret.
	held []byte
}

// Hide replaces the secrets. Tokens are random, so any piece of one is hidden. Of the others, those are left that could
// be a common word or a short number.
func (s *Stream) Hide(secrets, tokens []string) {
	var words []string
	for _, secret := range secrets {
		isUncommon := len(secret) >= shortestDistinctive && strings.Trim(secret, "0123456789") != "" &&
			!slices.Contains(commonWords, strings.ToLower(secret))
		text, _, _ := printed([]byte(secret))
		if len(text) < shortestWord || !isUncommon && !isDistinctive(secret) {
			continue
		}
		for ; len(text) >= 2*secretPiece; text = text[secretPiece:] {
			words = append(words, string(text[:secretPiece]))
		}
		words = append(words, string(text))
	}
	for _, token := range tokens {
		for ; len(token) >= tokenPiece; token = token[1:] {
			words = append(words, token[:tokenPiece])
		}
	}
	s.words = *newWordSet(words...)
}

// Next returns what may be shown so far. It holds back an end that may turn out to be a secret.
func (s *Stream) Next(output []byte) []byte { return s.mask(output, 0, false) }

// Pause is for when no more has come for a moment. It lets the first few characters of a possible secret through.
func (s *Stream) Pause() []byte { return s.mask(nil, harmlessStart, false) }

// End returns all that is held back, and hides what may be a secret that was cut off.
func (s *Stream) End() []byte { return s.mask(nil, harmlessStart, true) }

func (s *Stream) mask(output []byte, harmless int, ends bool) []byte {
	output = append(s.held, output...)
	fresh, places, complete := printed(output)
	text := string(s.before) + string(fresh)
	hidden, doubtful := s.find(text)
	if len(text)-doubtful <= harmless {
		doubtful = len(text)
	}
	upTo := len(output)
	if first := max(doubtful-len(s.before), 0); doubtful < len(text) && first < len(places) {
		upTo = int(places[first])
	} else if harmless == 0 {
		upTo = complete
	}
	if ends || len(output)-upTo > maxHeld {
		upTo = len(output)
		for i := doubtful; i < len(text); i++ {
			hidden[i] = true
		}
	}

	shown, copied, next := make([]byte, 0, upTo), 0, len(s.before)
	for _, place := range places {
		if int(place) >= upTo {
			break
		}
		if hidden[next] {
			shown, copied = append(shown, output[copied:place]...), int(place)+1
			if !s.masking {
				shown = append(shown, Mask...)
			}
		}
		s.masking = hidden[next]
		next++
	}
	s.before, s.held = []byte(text[max(next-2*secretPiece, 0):next]), bytes.Clone(output[upTo:])
	return append(shown, output[copied:upTo]...)
}

// find marks the secrets in text, and returns where one may begin that goes on after it.
func (s *Stream) find(text string) (hidden []bool, doubtful int) {
	hidden, doubtful = make([]bool, len(text)), len(text)
	for i := range len(text) {
		for _, word := range s.words[text[i]] {
			switch rest := text[i:]; {
			case len(rest) > 1 && rest[1] != word[1]:
			case strings.HasPrefix(rest, word):
				for j := range len(word) {
					hidden[i+j] = true
				}
			case strings.HasPrefix(word, rest):
				doubtful = min(doubtful, i)
			}
		}
	}
	return hidden, doubtful
}

// printed returns the bytes that are not white space, controls or control sequences, and the place of each. complete is
// where a sequence begins that has no end yet, or else the length.
func printed(output []byte) (text []byte, places []int32, complete int) {
	text, places = make([]byte, 0, len(output)), make([]int32, 0, len(output))
	for i := 0; i < len(output); i++ {
		if c := output[i]; c > ' ' {
			text, places = append(text, c), append(places, int32(i))
		} else if c == escape && (i+1 == len(output) || output[i+1] == '[') {
			end := i + 2
			for end < len(output) && end-i < maxSequence && (isDigit(output[end]) || output[end] == ';' || output[end] == '?') {
				end++
			}
			if end >= len(output) {
				return text, places, i
			} else if isLetter(output[end]) {
				i = end
			}
		}
	}
	return text, places, len(output)
}
