package auth

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"unironic/internal/access"
)

func TestAnAccessFileIsReadHoweverItIsSaved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := filepath.Join(t.TempDir(), "access")
	for range 200 {
		want, text, ending := map[string]access.Rights{}, "", pick("\n", "\r\n", "\r")
		for range random.IntN(6) {
			user, role, project := pick("ann", "zoë", "a@b"), pick("reader", "Member", "ADMIN", "service"), pick("*", "red", "a#1")
			rights := want[user]
			if project == "*" {
				rights.System |= access.ParseRole(role)
			} else {
				rights = rights.With(project, access.ParseRole(role))
			}
			want[user] = rights
			text += pick("", "  ", "# a comment"+ending, ending) + user + pick(" ", "\t", "\u00a0") + role + pick(" ", "   ") +
				project + pick("", " ", " # why") + ending
		}
		text = strings.TrimSuffix(text, pick("", ending))
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(pick(text, "\ufeff"+text, utf16)), 0o600))
		file, err := watch("access file", path, zerolog.Nop(), parseAccessFile)
		require.NoError(t, err, "%q", text)
		require.Equal(t, want, file.current(), "%q", text)
	}
}

func TestABadLineOfTheAccessFileIsNamedAndNotQuoted(t *testing.T) {
	for line, cause := range map[string]string{
		"ann member":                             "three words",
		"ann member red blue":                    "three words",
		"ann:$2y$05$secret":                      "three words",
		"ann red member":                         "no role as its second word",
		"ann member,reader red":                  "no role as its second word",
		"* reader red":                           "* for the user",
		"ann member red,blue":                    "one project",
		"ann member red*":                        "one project",
		`ann member "red"`:                       "without quotes",
		"ann member red\u200b":                   "cannot be seen",
		"ann member r\xe9d":                      "not UTF-8",
		"ann member " + strings.Repeat("r", 256): "more than 255",
		strings.Repeat("a", 2000):                "longer than 1024",
	} {
		_, err := parseAccessFile("# teams\nbob admin *\n"+line, zerolog.Nop())
		assert.ErrorContains(t, err, "line 3 ", line)
		assert.ErrorContains(t, err, cause, line)
		assert.NotContains(t, fmt.Sprint(err), "secret")
	}
}

func TestAnEditThatKeepsTheFilesSizeAndTimeCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	var file *watchedFile[map[string]access.Rights]
	// The time is ahead, so that a slow test stays within the grain for longer.
	at := time.Now().Add(timeGrain - time.Millisecond)
	for _, role := range []string{"member", "reader"} {
		require.NoError(t, os.WriteFile(path, []byte("ann "+role+" *"), 0o600))
		require.NoError(t, os.Chtimes(path, at, at))
		if file == nil {
			var err error
			file, err = watch("access file", path, zerolog.Nop(), parseAccessFile)
			require.NoError(t, err)
		}
		assert.Equal(t, access.ParseRole(role), file.current()["ann"].System)
	}
}

func TestTheTokenCacheIsBounded(t *testing.T) {
	cache := newTokens(nil, time.Hour, zerolog.Nop())
	for i := range maxCachedTokens + 10 {
		cache.remember(fmt.Sprint(i), cachedToken{until: time.Now().Add(time.Hour)})
	}
	assert.Len(t, cache.cached, maxCachedTokens)
	_, known := cache.recall(fmt.Sprint(maxCachedTokens + 9))
	assert.True(t, known)
}
