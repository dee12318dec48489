package sim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxConfigDrive = 64 << 20

// imageInfo is the image_info argument of write_image.
type imageInfo struct {
	id        string
	urls      []string
	checksum  string
	algorithm string
	hashValue string
	header    http.Header
	proxies   object
}

func invalidParams(details string) error {
	return &agentError{"InvalidCommandParamsError", http.StatusBadRequest, "Invalid command parameters", details}
}

func downloadError(id string, err error) error {
	return failure("ImageDownloadError", "Error downloading image", "Download of image %s failed: %v", id, err)
}

func (a *agent) parseImageInfo(raw object) (imageInfo, error) {
	info := imageInfo{
		id:        field[string](raw, "id"),
		checksum:  field[string](raw, "checksum"),
		algorithm: field[string](raw, "os_hash_algo"),
		hashValue: field[string](raw, "os_hash_value"),
		header:    http.Header{},
		proxies:   field[object](raw, "proxies"),
	}
	for _, url := range field[[]any](raw, "urls") {
		info.urls = append(info.urls, fmt.Sprint(url))
	}
	switch {
	case info.id == "":
		return info, invalidParams("Image is missing 'id' field.")
	case len(info.urls) == 0:
		return info, invalidParams("Image 'urls' must be a list with at least one element.")
	case raw["checksum"] != nil && info.checksum == "":
		return info, invalidParams("Image 'checksum' must be a non-empty string.")
	case (info.algorithm == "") != (info.hashValue == ""):
		return info, invalidParams("Image 'os_hash_algo' and 'os_hash_value' must be non-empty strings.")
	case info.algorithm == "" &&
		(info.checksum == "" || !a.md5Allowed && len(info.checksum) <= md5Digits && !isHTTP(info.checksum)):
		return info, invalidParams("Image checksum is not available.")
	}
	encoded := field[string](raw, "image_request_authorization")
	if authorization, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(authorization) > 0 {
		info.header.Set("Authorization", string(authorization))
	} else if field[string](raw, "image_server_auth_strategy") == "http_basic" {
		(&http.Request{Header: info.header}).SetBasicAuth(field[string](raw, "image_server_user"),
			field[string](raw, "image_server_password"))
	}
	return info, nil
}

func isHTTP(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

func (a *agent) writeImage(args object) (object, error) {
	signature := commandSpec{required: []string{"image_info"}, optional: []string{"configdrive"}}
	if err := signature.checkParams(writeImageStep, args); err != nil {
		return nil, err
	}
	info, err := a.parseImageInfo(field[object](args, "image_info"))
	if err != nil {
		return nil, err
	}
	disk, err := a.chooseRootDisk()
	if err != nil {
		return nil, err
	}
	layout, err := planPartitions(field[object](args, "image_info"), disk)
	if err != nil {
		return nil, err
	}
	m := a.machine
	written := DiskContents{Name: disk.Name, Partitions: layout}
	m.during(a.ctx, func() {
		m.counts.ImageWrites++
		m.store(written)
	})
	if written.ImageSHA256, err = a.downloadImage(info, written.Name); err != nil {
		return nil, err
	}
	configDrive := cmp.Or(field[string](args, "configdrive"), field[string](args, "image_info", "configdrive"))
	if field[object](args, "configdrive") != nil {
		return nil, errors.New("the config drive must be a string: the agent does not build one from JSON")
	}
	if configDrive != "" {
		if written.ConfigDrive, err = a.readConfigDrive(configDrive); err != nil {
			return nil, err
		}
	}
	m.during(a.ctx, func() { m.store(written) })

	partitions := written.Partitions.uuids(written.Name, m.Snapshot().BootMode)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.partitions = partitions
	return object{"result": fmt.Sprintf("prepare_image: image (%s) written to device %s", info.id, written.Name)}, nil
}

// chooseRootDisk looks the node up once more if it has no hints, as the real agent does.
func (a *agent) chooseRootDisk() (Disk, error) {
	node := a.cachedNode()
	if field[object](node, "instance_info") == nil || field[object](node, "properties") == nil {
		return Disk{}, errors.New("the node's instance_info and properties must be objects")
	}
	if len(rootHints(node)) == 0 {
		if answer, err := a.lookUp(); err == nil {
			node = field[object](answer, "node")
		}
	}
	disks := a.machine.blockDevices()
	i, err := rootDisk(disks, node)
	if err != nil {
		return Disk{}, err
	}
	return disks[i], nil
}

// downloadImage streams the image through its checksum, and returns its SHA-256.
func (a *agent) downloadImage(info imageInfo, device string) (sum string, err error) {
	newHash, expected, err := a.expectedChecksum(info)
	if err != nil {
		return "", err
	}
	web := a.web.through(info.proxies)
	defer web.close()
	for _, url := range info.urls {
		err = web.get(a.ctx, url, info.header, func(response *http.Response) error {
			hash := newHash()
			if sum, err = sha256Of(io.TeeReader(response.Body, hash)); err != nil {
				return err
			}
			if actual := hex.EncodeToString(hash.Sum(nil)); actual != expected {
				return transientError{failure("ImageChecksumError", "Error verifying image checksum",
					"Image failed to verify against checksum. location: %s; image ID: %s; image checksum: %s; "+
						"verification checksum: %s",
					device, info.id, expected, actual)}
			}
			return nil
		})
		if _, mismatch := errors.AsType[*agentError](err); err == nil || mismatch {
			return sum, err
		}
		// The real agent quotes the whole URL, so its caller has to keep secrets out of what it shows.
		err = fmt.Errorf("URL: %s; Error: %w", url, err)
	}
	return "", downloadError(info.id, err)
}

// readConfigDrive returns the files that the deployed system will find. The real agent copies
// the drive unseen, so one that is no ISO labelled config-2 is no error, and has no files.
func (a *agent) readConfigDrive(given string) (map[string]string, error) {
	encoded := []byte(given)
	if isHTTP(given) {
		var err error
		if encoded, err = a.web.read(a.ctx, given, nil, 2*maxConfigDrive); err != nil {
			return nil, fmt.Errorf("cannot download the config drive: %w", err)
		}
	}
	image, err := base64.StdEncoding.DecodeString(string(encoded))
	switch {
	case err != nil && isHTTP(given):
		image = encoded
	case err != nil:
		return nil, fmt.Errorf("the config drive is not base64 encoded: %w", err)
	default:
		if image, err = gunzip(image); err != nil {
			return nil, fmt.Errorf("cannot decompress the config drive: %w", err)
		}
	}
	var files map[string]string
	if iso, err := openISO(memoryReader(image)); err == nil && strings.EqualFold(iso.label, "config-2") {
		files, _ = iso.readAll(maxConfigDrive)
	}
	return files, nil
}

func gunzip(compressed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return readAtMost(r, maxConfigDrive)
}
