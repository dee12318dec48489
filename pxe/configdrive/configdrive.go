// Package configdrive builds and unpacks config drives, the small ISOs from which a deployed system
// learns its name, keys and first-boot script.
//
// A config drive holds secrets, so no error quotes its content.
package configdrive

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"unironic/pxe/iso"
)

// MaxBytes is the size of the partition that the agent makes for a config drive.
const MaxBytes = 64 << 20

const folder = "openstack/latest/"

var errTooLarge = errors.New("the config drive is larger than 64 MiB")

// Build turns the JSON form of a config drive into base64 of a gzipped ISO labelled config-2.
// The same input always gives the same text.
func Build(object map[string]any, nodeUUID, nodeName string) (string, error) {
	image, err := layOut(object, nodeUUID, nodeName)
	if err != nil {
		return "", err
	}
	var packed strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &packed)
	zipper := gzip.NewWriter(encoder)
	_, err = io.Copy(zipper, io.NewSectionReader(image, 0, image.Size()))
	if err = errors.Join(err, zipper.Close(), encoder.Close()); err != nil {
		return "", fmt.Errorf("pack the config drive: %w", err)
	}
	return packed.String(), nil
}

// Check returns the error that Build would, without packing anything.
func Check(object map[string]any, nodeUUID, nodeName string) error {
	_, err := layOut(object, nodeUUID, nodeName)
	return err
}

func layOut(object map[string]any, nodeUUID, nodeName string) (*iso.Image, error) {
	files, err := filesOf(object, nodeUUID, nodeName)
	if err != nil {
		return nil, err
	}
	image, err := iso.New(iso.Volume{Label: "config-2", Files: files})
	if err != nil {
		return nil, fmt.Errorf("build the config drive: %w", err)
	}
	if image.Size() > MaxBytes {
		return nil, errTooLarge
	}
	return image, nil
}

func filesOf(object map[string]any, nodeUUID, nodeName string) ([]iso.File, error) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains([]string{"meta_data", "network_data", "user_data", "vendor_data"}, key) {
			return nil, fmt.Errorf("the config drive has the unknown key %.40q: use meta_data, network_data, "+
				"user_data and vendor_data", key)
		}
	}
	defaults := map[string]any{"uuid": nodeUUID}
	if nodeName != "" {
		defaults["name"] = nodeName
	}
	var files []iso.File
	for _, part := range []struct {
		key, file string
		content   map[string]any
	}{
		{"meta_data", "meta_data.json", defaults},
		{"network_data", "network_data.json", map[string]any{}},
		{"vendor_data", "vendor_data2.json", map[string]any{}},
	} {
		given, err := asObject(object[part.key])
		if err != nil {
			return nil, fmt.Errorf("the config drive's %s %w", part.key, err)
		}
		if maps.Copy(part.content, given); len(part.content) == 0 {
			continue
		}
		content, err := marshal(part.content)
		if err != nil {
			return nil, fmt.Errorf("the config drive's %s: %w", part.key, err)
		}
		files = append(files, iso.Bytes(folder+part.file, content))
	}
	userData, err := userDataOf(object["user_data"])
	if len(userData) > 0 {
		files = append(files, iso.Bytes(folder+"user_data", userData))
	}
	return files, err
}

// asObject also takes an object that was sent as JSON text, as templating tools tend to.
func asObject(value any) (map[string]any, error) {
	switch value := value.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		return value, nil
	case string:
		var object map[string]any
		decoder := json.NewDecoder(strings.NewReader(value))
		decoder.UseNumber()
		if strings.TrimSpace(value) == "" || (json.Valid([]byte(value)) && decoder.Decode(&object) == nil) {
			return object, nil
		}
	}
	return nil, errors.New("must be a JSON object")
}

func userDataOf(value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(value), nil
	case map[string]any, []any:
		return marshal(value)
	default:
		return nil, errors.New("the config drive's user_data must be a string, an object or a list")
	}
}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// MemoryToDecode is the most that Decode takes, however well the image was compressed.
func MemoryToDecode(encoded string) int64 {
	const maxInflation = 1032 // of the deflate format
	size := int64(len(encoded))
	return size + 2*min(size*maxInflation, MaxBytes)
}

// Decode unpacks base64 of a gzipped image. Line breaks, spaces, missing padding and the URL alphabet are fine.
func Decode(encoded string) ([]byte, error) {
	packed, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Map(standardBase64, encoded), "="))
	if err != nil {
		return nil, errors.New("the config drive is not base64: give a JSON object, a URL, " +
			"or the output of `gzip -c drive.iso | base64`")
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errors.New("the config drive is base64 but not gzip: " +
			"give the output of `gzip -c drive.iso | base64`")
	}
	image, err := io.ReadAll(io.LimitReader(unzipper, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the config drive's gzip data is damaged or cut short: %w", err)
	}
	if len(image) > MaxBytes {
		return nil, errTooLarge
	}
	return image, nil
}

func standardBase64(r rune) rune {
	switch {
	case r == '-':
		return '+'
	case r == '_':
		return '/'
	case unicode.IsSpace(r), r == '\ufeff', r == '"', r == '\'':
		return -1
	default:
		return r
	}
}
