package checksum

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	md5Sum    = Sum{"md5", strings.Repeat("1a", 16)}
	sha256Sum = Sum{"sha256", strings.Repeat("2b", 32)}
	sha512Sum = Sum{"sha512", strings.Repeat("3c", 64)}
	// digests fills the placeholders of the tables below.
	digests = strings.NewReplacer("$MD5", md5Sum.Hex, "$256", sha256Sum.Hex, "$512", sha512Sum.Hex,
		"$UPPER", strings.ToUpper(sha256Sum.Hex), "$OTHER", strings.Repeat("4d", 32))
)

const imageURL = "https://images.example/v1/amd64/disk.qcow2?signature=x"

func TestParse(t *testing.T) {
	t.Parallel()
	for _, given := range [][2]string{
		{"", "$256"}, {"", " $UPPER\r\n"}, {"", "sha256:$256"}, {"SHA-256", "$256"}, {" sha256sum", "SHA256: $256"},
		{"", "\ufeff\"$256\""}, {"", "$256  disk.qcow2"}, {"SHA2-256", strings.Repeat("2b ", 32)},
	} {
		sum, err := Parse(given[0], digests.Replace(given[1]))
		require.NoError(t, err, given)
		assert.Equal(t, sha256Sum, sum, given)
	}
	for given, says := range map[[2]string]string{
		{"", ""}:                         "empty",
		{"", "abc"}:                      "3 hex digits",
		{"sha512", "$256"}:               "has 128 hex digits, but this one has 64",
		{"md5", "sha256:$256"}:           "marked sha256",
		{"crc32", "$256"}:                "unknown checksum algorithm",
		{"", "sha3-256:$256"}:            "unknown checksum algorithm",
		{"", "$MD5 $MD5"}:                "several digests",
		{"", "$256  a.img\n$OTHER  b"}:   "several digests",
		{"", "htp://u:hunter2@host/sum"}: "neither a hex digest",
	} {
		_, err := Parse(given[0], digests.Replace(given[1]))
		require.ErrorContains(t, err, says, given)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

var publishedFiles = map[string]string{
	"a lone digest":       "$256",
	"a piped image":       "$256  -\n",
	"GNU":                 "$OTHER  disk.qcow2.xz\n$256  disk.qcow2\n$OTHER  old-disk.qcow2\n",
	"GNU binary":          "$256 *disk.qcow2\n",
	"a build path":        "$256  /home/build/out/disk.qcow2\n",
	"a Windows path":      `\$256 *C:\\out\\disk.qcow2`,
	"BSD":                 "# disk.qcow2: 123 bytes\nSHA256 (other (1).img) = $OTHER\nSHA256 (disk.qcow2) = $256\n",
	"OpenSSL":             "SHA2-256(./disk.qcow2)= $256\n",
	"name first":          "disk.qcow2: $256\n",
	"PowerShell":          "Algorithm Hash Path\n--------- ---- ----\nSHA256    $UPPER    C:\\out\\disk.qcow2\n",
	"certutil":            "SHA256 hash of disk.qcow2:\n$256\nCertUtil: -hashfile command completed successfully.\n",
	"several algorithms":  "MD5 (disk.qcow2) = $MD5\nSHA3-256 (disk.qcow2) = $OTHER\nSHA256 (disk.qcow2) = $256\n",
	"a folder per arch":   "$OTHER  arm64/disk.qcow2\n$256  ./amd64/disk.qcow2\n",
	"a repeated entry":    "$256  disk.qcow2\n$UPPER *disk.qcow2  # again\n",
	"a commented old sum": "# $OTHER  disk.qcow2\n$256\tdisk.qcow2\n",
	"clear-signed": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n$256\n" +
		"-----BEGIN PGP SIGNATURE-----\n\n$OTHER\n=abcd\n-----END PGP SIGNATURE-----\n",
}

func utf16Of(text string, bigEndian bool) []byte {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return out
}

func TestFromFileReadsEveryFormInEveryEncoding(t *testing.T) {
	t.Parallel()
	for name, text := range publishedFiles {
		text = digests.Replace(text)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for encoding, content := range map[string][]byte{
			"plain": []byte(text), "BOM and CRLF": []byte("\ufeff" + crlf),
			"CR":       []byte(strings.ReplaceAll(text, "\n", "\r")),
			"UTF-16LE": utf16Of("\ufeff"+crlf, false), "UTF-16BE": utf16Of("\ufeff"+text, true),
			"UTF-16, no BOM": utf16Of(text, false),
		} {
			sum, err := FromFile(content, imageURL, "")
			require.NoError(t, err, "%s in %s", name, encoding)
			assert.Equal(t, sha256Sum, sum, "%s in %s", name, encoding)
		}
	}
}

func TestFromFileHonoursTheAlgorithm(t *testing.T) {
	t.Parallel()
	content := []byte(digests.Replace("$MD5  my disk.img\n$512  my disk.img\n$256  my disk.img\n"))
	for algorithm, want := range map[string]Sum{"": sha512Sum, "MD5": md5Sum, "sha-256": sha256Sum} {
		sum, err := FromFile(content, "http://images.example/my%20disk.img", algorithm)
		require.NoError(t, err)
		assert.Equal(t, want, sum)
	}
	_, err := FromFile(content, "http://images.example/my%20disk.img", "sha1")
	assert.ErrorContains(t, err, `no sha1 checksum for "my disk.img", only md5, sha512, sha256`)
}

func TestFromFileNeverGuesses(t *testing.T) {
	t.Parallel()
	for text, says := range map[string]string{
		"":                                     "holds no checksum",
		"<!DOCTYPE html><p>Sign in":            "web page",
		"$256  a.img\n$OTHER  b.img":           `no entry for "disk.qcow2"; it lists "a.img", "b.img"`,
		"$256  disk.qcow2.xz":                  `it lists "disk.qcow2.xz"`,
		"$256  disk.qcow2\n$OTHER  disk.qcow2": `$256 for "disk.qcow2" on line 1, $OTHER for "disk.qcow2" on line 2`,
		"$256  a/disk.qcow2\n$OTHER  b/disk.qcow2": "different sha256 checksums",
		"$256\n$OTHER": "$256 on line 1, $OTHER on line 2",
	} {
		_, err := FromFile([]byte(digests.Replace(text)), imageURL, "")
		assert.ErrorContains(t, err, digests.Replace(says), text)
	}
}

func TestFromFileFindsEachImageAmongMany(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	forms := []string{"%[1]s  %[2]s\n", "%[1]s *out/%[2]s\r\n", "SHA256 (%[2]s) = %[1]s\n", "%[2]s %[1]s\n"}
	var file strings.Builder
	want := map[string]string{}
	for i := range 60 {
		name := fmt.Sprintf("disk-%d.img", i)
		want[name] = fmt.Sprintf("%016x%016x%016x%016x",
			random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		fmt.Fprintf(&file, forms[random.IntN(len(forms))], want[name], name)
	}
	for name, hex := range want {
		sum, err := FromFile([]byte(file.String()), "http://images.example/"+name, "")
		require.NoError(t, err)
		assert.Equal(t, hex, sum.Hex)
	}
}

func FuzzFromFile(f *testing.F) {
	for _, text := range publishedFiles {
		f.Add([]byte(digests.Replace(text)))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if sum, err := FromFile(content, imageURL, ""); err == nil {
			again, err := Parse(sum.Algorithm, sum.Hex)
			require.NoError(t, err)
			assert.Equal(t, sum, again)
		}
	})
}
