// Package ironicimage lets the binary stand in for metal3's ironic-image, by turning that image's
// variables and files into flags of serve.
//
// The ironic container serves everything. The httpd container only hands it the password file and
// certificate that a pod gives to httpd alone. The API never opens without the authentication that
// the ironic container was configured for, or httpd where it is the reverse proxy.
package ironicimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
)

// Container is the variables and files that one container of the pod was given.
type Container struct {
	variables map[string]string
	root      string
	log       zerolog.Logger
	// badValues collects bad values, so that one start names them all.
	badValues []error
}

// New takes variables in the form of os.Environ. The image's fixed paths are looked for under
// UNIRONIC_IMAGE_ROOT, if that is set.
func New(environment []string, log zerolog.Logger) *Container {
	c := &Container{variables: map[string]string{}, log: log}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		c.variables[name] = strings.TrimSpace(value)
	}
	c.root = c.text("UNIRONIC_IMAGE_ROOT")
	return c
}

// AdoptOptions renames each variable OS_UNIRONIC__X of this process to UNIRONIC_X. ironic-standalone-operator can add
// variables only in that form, as options of Ironic's, short of replacing the whole container.
func AdoptOptions() (err error) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if option, found := strings.CutPrefix(name, "OS_UNIRONIC__"); found {
			err = errors.Join(err, os.Setenv("UNIRONIC_"+option, value), os.Unsetenv(name))
		}
	}
	return err
}

func (c *Container) path(inImage string) string { return filepath.Join(cmp.Or(c.root, "/"), inImage) }

// text returns the first of the variables that has a value.
func (c *Container) text(names ...string) string {
	for _, name := range names {
		if value := c.variables[name]; value != "" {
			return value
		}
	}
	return ""
}

func (c *Container) enabled(otherwise bool, names ...string) bool {
	switch value := strings.ToLower(c.text(names...)); value {
	case "":
		return otherwise
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	default:
		c.refuse("%s must be true or false, not %q", strings.Join(names, " or "), value)
		return otherwise
	}
}

func (c *Container) number(otherwise, most int, names ...string) int {
	value := c.text(names...)
	if value == "" {
		return otherwise
	}
	number, err := strconv.Atoi(value)
	if err != nil || number < 0 || number > most {
		c.refuse("%s must be a number from 0 to %d, not %q", strings.Join(names, " or "), most, value)
		return otherwise
	}
	return number
}

func (c *Container) port(otherwise int, names ...string) string {
	return strconv.Itoa(c.number(otherwise, 65535, names...))
}

func (c *Container) seconds(otherwise int, name string) time.Duration {
	return time.Duration(c.number(otherwise, 1<<30, name)) * time.Second
}

func (c *Container) refuse(format string, args ...any) {
	c.badValues = append(c.badValues, fmt.Errorf(format, args...))
}

func (c *Container) refusal() error { return errors.Join(c.badValues...) }

// dataFolder is on a volume of the pod if there is one, since that outlasts a restart of the container.
func (c *Container) dataFolder() string {
	for _, volume := range []string{cmp.Or(c.text("CUSTOM_DATA_DIR"), "/data"), "/shared"} {
		if exists(c.path(volume)) {
			return filepath.Join(c.path(volume), "unironic")
		}
	}
	return c.path("/var/lib/unironic")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// await retries try until it succeeds, for as long as ironic-image would wait for its address.
func (c *Container) await(ctx context.Context, try func() error) error {
	timeout, began := c.seconds(1200, "IRONIC_IP_WAIT_TIMEOUT"), time.Now()
	for attempts := 0; ; attempts++ {
		err := try()
		if err == nil {
			return nil
		}
		if timeout > 0 && time.Since(began) > timeout {
			return fmt.Errorf("gave up after %s: %w", timeout, err)
		}
		if attempts%100 == 0 {
			c.log.Info().Msgf("waiting: %v", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}
