//go:build bench

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// BenchmarkProjectScoping compares a project's member with the same user of a service that has no roles.
func BenchmarkProjectScoping(b *testing.B) {
	htpasswd := writeFile(b, htpasswdLine(b, "root", "sesame")+"\n"+htpasswdLine(b, "rita", "sesame"))
	start := func(firstPort int, flags ...string) *subject {
		p := startPlant(b, sim.Config{FirstPort: firstPort}, append(flags, "--htpasswd-file", htpasswd)...)
		s := newSubject(b, p.url, p.pid)
		s.user, s.password, s.owner = "root", "sesame", new("red")
		s.populate(b)
		// Until autovacuum has done this, PostgreSQL takes the project for a small one.
		require.NoError(b, dbtest.Exec(b, p.privateURL(), `ANALYZE`))
		s.user = "rita"
		return s
	}
	open, scoped := start(20000), start(30000, "--access-file", writeFile(b, "root admin *\nrita member red\n"))
	sayShares(b, scoped, open, "As a member\tWithout roles")
}
