package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// cloudSettings are the values of one cloud as they were typed. Those under auth have "auth." before their keys.
type cloudSettings map[string]string

type cloudEntry map[string]yaml.Node

type cloudsFile struct {
	path     string
	Clouds   map[string]cloudEntry `yaml:"clouds"`
	Profiles map[string]cloudEntry `yaml:"public-clouds"`
}

// configFolders are openstacksdk's, in its order.
func configFolders() []string {
	folders := []string{"."}
	home, _ := os.UserHomeDir() // Without one, there is nothing to search there.
	if own := os.Getenv("XDG_CONFIG_HOME"); own != "" {
		folders = append(folders, filepath.Join(own, "openstack"))
	}
	if home != "" {
		folders = append(folders, filepath.Join(home, ".config", "openstack"))
	}
	for _, shared := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		folders = append(folders, filepath.Join(shared, "openstack"))
	}
	return append(folders, "/etc/openstack")
}

// readCloudsFile reads the first file that can be read: the one that is named, or one with that stem in the folders.
func readCloudsFile(named, stem string) (file cloudsFile, denied, err error) {
	paths := []string{named}
	for _, folder := range configFolders() {
		for _, ending := range []string{".yaml", ".yml", ".json"} {
			paths = append(paths, filepath.Join(folder, stem+ending))
		}
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			if path != "" && (path == named || errors.Is(err, fs.ErrPermission)) {
				denied = cmp.Or(denied, err)
			}
			continue
		}
		file.path = path
		if err := yaml.Unmarshal(text, &file); err != nil {
			return file, nil, fmt.Errorf("%s is not a valid %s.yaml%s", path, stem, lineOf(err))
		}
		break
	}
	return file, denied, nil
}

// lineOf keeps only the place of a YAML error, whose text may quote a password.
func lineOf(err error) string {
	var line int
	_, rest, _ := strings.Cut(err.Error(), "line ")
	if _, err := fmt.Sscanf(rest, "%d", &line); err != nil {
		return ""
	}
	return fmt.Sprintf(": see line %d", line)
}

// readCloud lays a cloud's profile, its entries in clouds.yaml and secure.yaml, and its region's values over each other.
func readCloud(name string) (cloudSettings, error) {
	plain, denied, plainErr := readCloudsFile(variable("OS_CLIENT_CONFIG_FILE"), "clouds")
	secure, _, secureErr := readCloudsFile(variable("OS_CLIENT_SECURE_FILE"), "secure")
	if err := cmp.Or(plainErr, secureErr); err != nil {
		return nil, err
	}
	entries := []cloudEntry{plain.Clouds[name], secure.Clouds[name]}
	if _, listed := plain.Clouds[name]; !listed && entries[1] == nil {
		return nil, plain.lacks(denied)
	}
	own := flatten(entries...)
	if profile := cmp.Or(own["profile"], own["cloud"]); profile != "" {
		public, _, err := readCloudsFile("", "clouds-public")
		if err != nil {
			return nil, err
		}
		entries = slices.Insert(entries, 0, public.Profiles[profile])
	}
	var region cloudEntry
	for _, entry := range entries {
		if regions, listed := entry["regions"]; listed {
			region = regionValues(regions, variable("OS_REGION_NAME"))
		}
	}
	return flatten(append(entries, region)...), nil
}

func (f cloudsFile) lacks(denied error) error {
	text := "there is no clouds.yaml in " + strings.Join(configFolders(), ", ")
	if f.path != "" {
		text = fmt.Sprintf("it is not in %s, which has: %s", f.path,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(f.Clouds)), ", "), "no cloud"))
	}
	if denied != nil {
		return fmt.Errorf("%s (%w)", text, denied)
	}
	return errors.New(text)
}

// regionValues are those of the wanted region, or of the first. A region that is only a name has none.
func regionValues(regions yaml.Node, wanted string) cloudEntry {
	for _, listed := range regions.Content {
		var region struct {
			Name   string     `yaml:"name"`
			Values cloudEntry `yaml:"values"`
		}
		if listed.Decode(&region) != nil {
			region.Name = listed.Value
		}
		if wanted == "" || wanted == region.Name {
			return region.Values
		}
	}
	return nil
}

// flatten lets later entries win. It leaves out lists and mappings, which are for other services.
func flatten(entries ...cloudEntry) cloudSettings {
	settings := cloudSettings{}
	add := func(prefix string, entry cloudEntry) {
		for key, node := range entry {
			var text string
			if node.Decode(&text) == nil && text != "" {
				settings[prefix+strings.ReplaceAll(key, "-", "_")] = text
			}
		}
	}
	for _, entry := range entries {
		add("", entry)
		var auth cloudEntry
		if node := entry["auth"]; node.Decode(&auth) == nil {
			add("auth.", auth)
		}
	}
	return settings
}

// auth reads a setting of the login, which may also stand outside auth.
func (s cloudSettings) auth(key string) string { return cmp.Or(s["auth."+key], s[key]) }
