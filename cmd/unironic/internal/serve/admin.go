package serve

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"unironic/cmd/unironic/internal/atomicfile"
)

const adminUser, adminCloud = "admin", "unironic"

// adminClouds is the clouds.yaml of --make-admin, which is also where the password is kept.
type adminClouds struct {
	Clouds map[string]adminLogin `yaml:"clouds"`
}

type adminLogin struct {
	AuthType string `yaml:"auth_type"`
	Auth     struct {
		Endpoint string `yaml:"endpoint"`
		Username string `yaml:"username"`
		Password string `yaml:"password"`
	} `yaml:"auth"`
}

// provideAdmin writes clouds.yaml and htpasswd in the data folder. The second follows from the first at every start, so
// a crash between them does no harm.
func (s *Service) provideAdmin() error {
	folder, err := s.Storage.Folder()
	if err != nil {
		return err
	}
	cloudsPath := filepath.Join(folder, "clouds.yaml")
	s.Auth.HtpasswdFile = filepath.Join(folder, "htpasswd")
	password, err := writeAdminClouds(cloudsPath, cmp.Or(s.publicURL, s.api.url))
	if err == nil {
		err = setAdminPassword(s.Auth.HtpasswdFile, password)
	}
	if err != nil {
		return fmt.Errorf("--make-admin: %w", err)
	}
	s.log.Info().Msgf("clients log in with OS_CLIENT_CONFIG_FILE=%s OS_CLOUD=%s", cloudsPath, adminCloud)
	return nil
}

func writeAdminClouds(path, endpoint string) (password string, err error) {
	text, err := readIfThere(path)
	if err != nil {
		return "", err
	}
	var earlier adminClouds
	if yaml.Unmarshal(text, &earlier) != nil || len(text) > 0 && earlier.Clouds[adminCloud].Auth.Password == "" {
		return "", fmt.Errorf("%s has no password for the cloud %s; remove the file to get a new one", path, adminCloud)
	}
	login := adminLogin{AuthType: "http_basic"}
	login.Auth.Endpoint, login.Auth.Username = endpoint, adminUser
	login.Auth.Password = cmp.Or(earlier.Clouds[adminCloud].Auth.Password, rand.Text())
	if text, err = yaml.Marshal(adminClouds{map[string]adminLogin{adminCloud: login}}); err != nil {
		return "", err
	}
	const head = "# unironic writes this at each start, and keeps only the password. Remove it to get a new one.\n"
	return login.Auth.Password, replaceText(path, head+string(text))
}

// setAdminPassword keeps the file's other users.
func setAdminPassword(path, password string) error {
	text, err := readIfThere(path)
	if err != nil {
		return err
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
		return strings.HasPrefix(line, adminUser+":")
	})
	return replaceText(path, adminUser+":"+string(hash)+"\n"+strings.Join(others, ""))
}

func readIfThere(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// replaceText leaves a file that only its owner can read.
func replaceText(path, text string) error {
	return atomicfile.Replace(path, func(file io.Writer) error {
		_, err := io.WriteString(file, text)
		return err
	})
}

func (o *Options) checkMakeAdmin() error {
	switch {
	case o.makeAdmin && o.Auth.HtpasswdFile != "":
		return errors.New("--make-admin and --htpasswd-file exclude each other")
	case o.makeAdmin && o.Storage.DatabaseURL != "":
		return errors.New("--make-admin is for the private database: with --database-url, give --htpasswd-file")
	}
	return nil
}
