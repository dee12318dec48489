package auth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"unironic/internal/access"
)

// wholeSystem stands in the place of a project.
const wholeSystem = "*"

// parseAccessFile returns each user's rights. An error never quotes a line: the file may be the htpasswd file.
func parseAccessFile(text string, _ zerolog.Logger) (map[string]access.Rights, error) {
	granted := map[string]access.Rights{}
	for number, line := range linesOf(text) {
		user, role, project, err := parseGrant(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
		rights := granted[user]
		if project == wholeSystem {
			rights.System |= role
		} else {
			rights = rights.With(project, role)
		}
		granted[user] = rights
	}
	return granted, nil
}

func parseGrant(line string) (user string, role access.Roles, project string, err error) {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	isUnprintable := func(word string) bool {
		return !utf8.ValidString(word) || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsGraphic(r) })
	}
	switch {
	case len(line) > maxLineBytes:
		err = fmt.Errorf("is longer than %d bytes", maxLineBytes)
	case len(words) != 3:
		err = errors.New("is not the three words USER ROLE PROJECT; write * for the whole system")
	case slices.ContainsFunc(words, isUnprintable):
		err = errors.New("has a character that cannot be seen, or is not UTF-8")
	case access.ParseRole(words[1]) == 0:
		err = errors.New("has no role as its second word; the roles are reader, member, manager, admin and service")
	case words[0] == wholeSystem:
		err = errors.New("has * for the user; name each user on a line of their own")
	case words[2] != wholeSystem && strings.ContainsAny(words[2], `*,"'`):
		err = errors.New("must name one project, without quotes, or have * alone for the whole system")
	case utf8.RuneCountInString(words[2]) > access.MaxProjectLength:
		err = fmt.Errorf("has a project of more than %d characters", access.MaxProjectLength)
	default:
		return words[0], access.ParseRole(words[1]), words[2], nil
	}
	return "", 0, "", err
}
