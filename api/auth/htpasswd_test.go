package auth

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThemGiveEveryUser(t *testing.T) {
	t.Parallel()
	ann, bob := strings.TrimSpace(htpasswdLine(t, "ann", "a")), strings.TrimSpace(htpasswdLine(t, "bob", "b"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ann + "\r\n" + bob + "\r\n")
	require.NoError(t, err)
	for name, content := range map[string]string{
		"no last line break": ann + "\n" + bob,
		"CR":                 ann + "\r" + bob + "\r",
		"joined, with BOMs":  "\ufeff" + ann + "\r\n\ufeff" + bob + "\r\n",
		"UTF-16":             utf16,
		"comments":           "#" + strings.Repeat("x", 100_000) + "\n" + ann + ":Ann\n" + bob + " # on call\n",
		"spaces":             "  " + ann + " \n" + strings.Replace(bob, ":", " : ", 1),
		"a user twice":       ann + "\n" + bob + "\n" + htpasswdLine(t, "bob", "other"),
	} {
		file, err := watch("htpasswd file", writeFile(t, content), zerolog.Nop(), parseHtpasswd)
		require.NoError(t, err, name)
		accounts := file.current()
		require.Equal(t, []string{"ann", "bob"}, slices.Sorted(maps.Keys(accounts)), name)
		assert.NoError(t, bcrypt.CompareHashAndPassword(accounts["bob"].hash, []byte("b")), name)
	}
}

func TestABadLineIsNamedAndNeverQuoted(t *testing.T) {
	t.Parallel()
	good := strings.TrimSpace(htpasswdLine(t, "ann", "a"))
	for line, cause := range map[string]string{
		"SECRET":                                 "is not a user name",
		good[len("ann"):]:                        "is not a user name",
		"\x00\x00" + good:                        "is not a user name",
		"bob:SECRET":                             "has a plain password",
		"bob:$apr1$SECRET$x":                     "has a plain password, or a hash other than bcrypt",
		good[:len(good)-1]:                       "has a bcrypt hash that is cut short",
		good + good:                              "has a bcrypt hash that is cut short, or followed by something else",
		strings.Replace(good, "$04$", "$99$", 1): "has a bcrypt hash whose cost",
		strings.Repeat("SECRET", 20_000) + good:  "is longer than",
	} {
		_, err := parseHtpasswd(good+"\r\n"+line+"\r\n"+good, zerolog.Nop())
		require.ErrorContains(t, err, "line 2 "+cause)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func FuzzHtpasswd(f *testing.F) {
	f.Add("# c\r\n" + htpasswdLine(f, "a", "b") + ":\nx:$2y$\n")
	f.Add(htpasswdLine(f, "a", "b"))
	f.Fuzz(func(t *testing.T, content string) {
		accounts, err := parseHtpasswd("\n"+content, zerolog.Nop())
		require.Equal(t, err == nil, len(accounts) > 0)
		for user, account := range accounts {
			require.Contains(t, content, user)
			require.Contains(t, content, string(account.hash))
		}
	})
}

func htpasswdLine(t testing.TB, user, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return user + ":$2y" + string(hash[3:]) + "\r\n"
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
