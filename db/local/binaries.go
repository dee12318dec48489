package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const oldestMajor = 14

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// binaries is one installation of PostgreSQL.
type binaries struct {
	dir   string
	major int
}

// binaryDirs lists where PostgreSQL may be, best first.
func binaryDirs() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		dirs = append(dirs, filepath.Join(prefix, "bin"))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", // Debian, Ubuntu
		"/usr/pgsql-*/bin",          // the PostgreSQL project's RPMs
		"/usr/bin",                  // Fedora, RHEL, Arch
		"/usr/lib/postgresql*/bin",  // SUSE
		"/usr/libexec/postgresql*",  // Alpine
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/usr/local/pgsql/bin",
	} {
		matches, _ := filepath.Glob(pattern) // It fails only on a malformed pattern.
		slices.Reverse(matches)              // newest first
		dirs = append(dirs, matches...)
	}
	return dirs
}

// findBinaries returns the first installation that the account can run and
// that suits a cluster of the given major version.
func findBinaries(ctx context.Context, dirs []string, major int, as account) (binaries, error) {
	var unsuitable []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		server, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
		if err != nil || !filepath.IsAbs(dir) || seen[server] {
			continue
		}
		seen[server] = true
		found, err := inspectBinaries(ctx, filepath.Dir(server), as)
		switch {
		case ctx.Err() != nil:
			return binaries{}, ctx.Err()
		case err != nil:
			unsuitable = append(unsuitable, err.Error())
		case found.major == major, major == noCluster && found.major >= oldestMajor:
			return found, nil
		default:
			unsuitable = append(unsuitable, fmt.Sprintf("%s has version %d", found.dir, found.major))
		}
	}
	detail := ""
	if len(unsuitable) > 0 {
		detail = " (" + strings.Join(unsuitable, "; ") + ")"
	}
	if major != noCluster {
		return binaries{}, fmt.Errorf("the private database was made by PostgreSQL %[1]d, which was not found%[2]s: "+
			"install it (on Debian, postgresql-%[1]d), put its bin folder on PATH, "+
			"or convert the database with pg_upgrade",
			major, detail)
	}
	return binaries{}, fmt.Errorf("no PostgreSQL %d or newer was found%s: install it (apt-get install postgresql, "+
		"dnf install postgresql-server or brew install postgresql@17), put its bin folder on PATH, "+
		"or give --database-url",
		oldestMajor, detail)
}

func inspectBinaries(ctx context.Context, dir string, as account) (binaries, error) {
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return binaries{}, fmt.Errorf("%s has no initdb", dir)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version")
	cmd.Dir, cmd.Env = "/", environment()
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: as.credential}
	output, err := cmd.Output()
	if err != nil && as.credential != nil {
		return binaries{}, fmt.Errorf("user id %d, which stands in for root, cannot run %s: %w",
			as.credential.Uid, cmd.Path, err)
	} else if err != nil {
		return binaries{}, fmt.Errorf("cannot run %s: %w", cmd.Path, err)
	}
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return binaries{}, fmt.Errorf("%s does not print a PostgreSQL version", cmd.Path)
	}
	major, err := strconv.Atoi(string(match[1]))
	return binaries{dir: dir, major: major}, err
}
