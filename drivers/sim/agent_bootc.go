package sim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	bootcStep   = "execute_bootc_install"
	maxManifest = 4 << 20
)

// ContainerInstall is what bootc was told to put on a disk. The disk's ImageSHA256 is then that of the last layer.
type ContainerInstall struct {
	Image          string
	AuthorizedKeys string
	TPM2LUKS       bool
}

// installContainer pulls the whole image before it touches the disk, as the real agent has podman do.
func (a *agent) installContainer(args object) error {
	signature := commandSpec{required: []string{"image_source", "configdrive", "oci_pull_secret"}}
	if err := signature.checkParams(bootcStep, args); err != nil {
		return err
	}
	disk, err := a.chooseRootDisk()
	if err != nil {
		return err
	}
	source := field[string](args, "image_source")
	sum, err := a.pull(source, field[string](args, "oci_pull_secret"))
	if err != nil {
		return downloadError(source, err)
	}
	instance := field[object](a.cachedNode(), "instance_info")
	written := DiskContents{Name: disk.Name, ImageSHA256: sum, Bootloader: true, Container: ContainerInstall{
		Image: source, AuthorizedKeys: field[string](instance, "bootc_authorized_keys"),
		TPM2LUKS: field[bool](instance, "bootc_tpm2_luks"),
	}}
	if drive := field[string](args, "configdrive"); drive != "" {
		written.ConfigDrive, err = a.readConfigDrive(drive)
	}
	a.machine.during(a.ctx, func() {
		a.machine.counts.ImageWrites++
		a.machine.store(written)
	})
	return err
}

var imageReference = regexp.MustCompile(`^oci://([^/]+)/([^:@]+)(?::([^@]+))?(?:@(.+))?$`)

// pull downloads an image for x86-64, and returns the SHA-256 of its last layer.
func (a *agent) pull(source, pullSecret string) (sum string, err error) {
	parts := imageReference.FindStringSubmatch(source)
	if parts == nil {
		return "", errors.New("invalid reference format")
	}
	repository, reference := "https://"+parts[1]+"/v2/"+parts[2], cmp.Or(parts[4], parts[3], "latest")
	header, err := a.logInToRegistry(parts[1], parts[2], pullSecret)
	if err != nil {
		return "", err
	}
	manifest, err := a.readJSON(repository+"/manifests/"+reference, header)
	for _, listed := range field[[]any](manifest, "manifests") {
		entry, _ := listed.(object)
		if arch := field[string](entry, "platform", "architecture"); arch == "" || arch == "amd64" {
			manifest, err = a.readJSON(repository+"/manifests/"+field[string](entry, "digest"), header)
			break
		}
	}
	if err != nil {
		return "", err
	}
	if config := field[string](manifest, "config", "mediaType"); !strings.Contains(config, ".image.") {
		return "", errors.New("no container image for this architecture")
	}
	for _, listed := range field[[]any](manifest, "layers") {
		layer, _ := listed.(object)
		address := repository + "/blobs/" + field[string](layer, "digest")
		if err := a.web.get(a.ctx, address, header, func(response *http.Response) (err error) {
			sum, err = sha256Of(response.Body)
			return err
		}); err != nil {
			return "", err
		}
	}
	return sum, nil
}

var tokenChallenge = regexp.MustCompile(`^Bearer realm="([^"]+)"(?:,service="([^"]*)")?`)

// logInToRegistry returns the header for the registry's requests. The real agent decodes the pull secret once, and
// makes it the auth member of podman's configuration, which is user:password in base64.
func (a *agent) logInToRegistry(host, repository, pullSecret string) (http.Header, error) {
	auth, err := base64.StdEncoding.DecodeString(pullSecret)
	if err != nil {
		return nil, fmt.Errorf("the pull secret is not base64: %w", err)
	}
	header := http.Header{}
	if len(auth) > 0 {
		header.Set("Authorization", "Basic "+string(auth))
	}
	response, err := a.web.send(a.ctx, http.MethodGet, "https://"+host+"/v2/", nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	challenge := tokenChallenge.FindStringSubmatch(response.Header.Get("WWW-Authenticate"))
	if challenge == nil {
		return header, nil
	}
	query := url.Values{"service": {challenge[2]}, "scope": {"repository:" + repository + ":pull"}}
	answer, err := a.readJSON(challenge[1]+"?"+query.Encode(), header)
	return http.Header{"Authorization": {"Bearer " + field[string](answer, "token")}}, err
}

func (a *agent) readJSON(address string, header http.Header) (document object, err error) {
	content, err := a.web.read(a.ctx, address, header, maxManifest)
	if err == nil {
		err = json.Unmarshal(content, &document)
	}
	return document, err
}
