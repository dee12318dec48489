package integration

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// releases are the commits whose promises today's binary must keep. Add a line for each new one.
var releases = []*release{
	{commit: "00c43e1"},
}

// release is built once, for all the tests that need it.
type release struct {
	commit string
	once   sync.Once
	built  build
	err    error
}

// build is a binary and the folder of its source.
type build struct{ binary, source string }

func today() build { return build{binary: binary, source: ".."} }

// eachRelease runs a test for every release.
func eachRelease(t *testing.T, test func(*testing.T, build)) {
	for _, r := range releases {
		t.Run(r.commit, func(t *testing.T) {
			// A parallel subtest would queue behind all other tests, and its build would prolong the run.
			if _, err := runIn("..", "git", "cat-file", "-e", r.commit+"^{commit}"); err != nil {
				why := fmt.Sprintf("the git history lacks release %s; try git fetch --unshallow: %v", r.commit, err)
				if os.Getenv("CI") != "" {
					t.Fatal(why)
				}
				t.Skip(why)
			}
			r.once.Do(func() { r.built, r.err = buildCommit(r.commit) })
			require.NoError(t, r.err)
			test(t, r.built)
		})
	}
}

// buildCommit works beside today's binary, in the folder that TestMain removes.
func buildCommit(commit string) (build, error) {
	source := filepath.Join(filepath.Dir(binary), commit)
	built, archive := build{binary: filepath.Join(source, "unironic"), source: source}, source+".tar"
	if err := os.Mkdir(source, 0o755); err != nil {
		return build{}, err
	}
	if _, err := runIn("..", "git", "archive", "--output", archive, commit); err != nil {
		return build{}, err
	}
	if _, err := runIn(source, "tar", "-xf", archive); err != nil {
		return build{}, err
	}
	return built, buildPlain(source, built.binary)
}

// plainBuilds run in turn, so that one finds in the cache what another has compiled.
var plainBuilds sync.Mutex

// buildPlain builds the binary as a release does, without cgo or the race detector. Its other settings are those with
// which scripts/golangci-lint builds the linter, so the standard library is compiled once for both.
func buildPlain(source, binary string) error {
	plainBuilds.Lock()
	defer plainBuilds.Unlock()
	_, err := runIn(source, "env", "CGO_ENABLED=0", "GOGC=400", "go", "build", "-race=false", "-buildvcs=false",
		"-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", binary, "./cmd/unironic")
	return err
}

func runIn(folder, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir = folder
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s%s", command, err, output, &complaints)
	}
	return string(output), nil
}

// read returns the text of the source files that match a pattern.
func (b build) read(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(b.source, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "%s has no %s", b.source, pattern)
	var text strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		text.Write(content)
	}
	return text.String()
}

// literals returns the string literals of the project's packages that the binary links, wherever they are.
func (b build) literals(t *testing.T) map[string]bool {
	t.Helper()
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed, err := runIn(b.source, "go", "list", "-buildvcs=false", "-deps", "-f", ownFiles, "./cmd/unironic")
	require.NoError(t, err)
	literals := map[string]bool{}
	for line := range strings.Lines(listed) {
		file, err := parser.ParseFile(token.NewFileSet(), strings.TrimSpace(line), nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, err := strconv.Unquote(literal.Value)
				require.NoError(t, err)
				literals[text] = true
				if text == strings.ToUpper(text) { // It may be a list of variables.
					for name := range strings.FieldsSeq(text) {
						literals[name] = true
					}
				}
			}
		}
	}
	return literals
}

// run runs a command of the build to its end.
func (b build) run(t *testing.T, args ...string) {
	t.Helper()
	_, err := runIn(".", b.binary, args...)
	require.NoError(t, err)
}

// process makes p run this build, with more variables in its environment.
func (b build) process(p *process, variables ...string) *process {
	p.prepare = func(command *exec.Cmd) { command.Path, command.Env = b.binary, append(command.Env, variables...) }
	return p
}
