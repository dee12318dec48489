package auth

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

func FuzzHtpasswd(f *testing.F) {
	f.Add("# c\r\n" + htpasswdLine(f, "a", "b") + ":\nx:$2y$\n")
	f.Fuzz(func(t *testing.T, content string) {
		accounts, _ := parseHtpasswd(content)
		for user, account := range accounts {
			require.Contains(t, content, user+":"+string(account.hash))
		}
	})
}

func htpasswdLine(t testing.TB, user, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return user + ":$2y" + string(hash[3:]) + "\r\n"
}
