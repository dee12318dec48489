//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

const (
	rootPath    = "/redfish/v1"
	systemPath  = rootPath + "/Systems/1"
	resetPath   = systemPath + "/Actions/ComputerSystem.Reset"
	securePath  = systemPath + "/SecureBoot"
	managerPath = rootPath + "/Managers/1"
	cdPath      = managerPath + "/VirtualMedia/Cd"
	insertPath  = cdPath + "/Actions/VirtualMedia.InsertMedia"
	ejectPath   = cdPath + "/Actions/VirtualMedia.EjectMedia"
)

var (
	bootTargets   = []string{anywhere, fromPXE, fromHTTP, fromDisk, fromCD}
	bootModes     = []string{uefi, legacy}
	bootDurations = []string{"Disabled", "Once", "Continuous"}
)

// bmc is a Redfish front for one machine. It downloads a CD when that is
// inserted; the guest sees a change of media at its next power-on.
type bmc struct {
	url     string
	machine *machine
	cdFile  string

	mu       sync.Mutex
	override override
	image    string
}

func newBMC(t *testing.T, m *machine, mode string) *bmc {
	t.Helper()
	b := &bmc{machine: m, cdFile: filepath.Join(t.TempDir(), "cd.iso"), override: override{anywhere, "Disabled", mode}}
	mux := http.NewServeMux()
	for path, read := range map[string]func() object{
		rootPath:                      serviceRoot,
		rootPath + "/Systems":         collection(systemPath),
		rootPath + "/Managers":        collection(managerPath),
		managerPath + "/VirtualMedia": collection(cdPath),
		managerPath:                   manager,
		systemPath:                    b.system,
		securePath:                    b.secureBoot,
		cdPath:                        b.cd,
	} {
		serve := func(w http.ResponseWriter, _ *http.Request) {
			resource := read()
			resource["@odata.id"], resource["Id"] = path, filepath.Base(path)
			answer(w, http.StatusOK, resource)
		}
		mux.HandleFunc("GET "+path, serve)
		mux.HandleFunc("GET "+path+"/{$}", serve)
	}
	mux.Handle("PATCH "+systemPath, action(b.setOverride))
	mux.Handle("POST "+resetPath, action(b.reset))
	mux.Handle("POST "+insertPath, action(b.insert))
	mux.Handle("POST "+ejectPath, action(b.eject))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if filepath.Clean(r.URL.Path) != rootPath && (user != bmcUser || password != bmcPassword) {
			refuse(w, http.StatusUnauthorized, errors.New("wrong user or password"))
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, cause error) {
	answer(w, status, object{"error": object{"code": "Base.1.0.GeneralError", "message": cause.Error()}})
}

func action[Body any](do func(Body) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body Body
		err := json.NewDecoder(r.Body).Decode(&body)
		if err == nil {
			err = do(body)
		}
		if err != nil {
			refuse(w, http.StatusBadRequest, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

func link(path string) object { return object{"@odata.id": path} }

func collection(member string) func() object {
	return func() object { return object{"Members": []object{link(member)}, "Members@odata.count": 1} }
}

func serviceRoot() object {
	return object{
		"RedfishVersion": "1.6.0", "Systems": link(rootPath + "/Systems"), "Managers": link(rootPath + "/Managers"),
	}
}

func manager() object {
	return object{"ManagerType": "BMC", "VirtualMedia": link(managerPath + "/VirtualMedia")}
}

func (b *bmc) system() object {
	power := "Off"
	if b.machine.isOn() {
		power = "On"
	}
	return object{
		"Manufacturer": "QEMU",
		"PowerState":   power,
		"Boot": object{
			"BootSourceOverrideTarget":                         b.override.Target,
			"BootSourceOverrideTarget@Redfish.AllowableValues": bootTargets,
			"BootSourceOverrideEnabled":                        b.override.Duration,
			"BootSourceOverrideMode":                           b.override.Mode,
		},
		"SecureBoot": link(securePath),
		"Links":      object{"ManagedBy": []object{link(managerPath)}},
		"Actions": object{"#ComputerSystem.Reset": object{
			"target":                            resetPath,
			"ResetType@Redfish.AllowableValues": []string{"On", "ForceOff"},
		}},
	}
}

// secureBoot cannot be changed, as where a site has locked the firmware's settings.
func (b *bmc) secureBoot() object { return object{"SecureBootEnable": b.machine.secureBoot} }

func (b *bmc) cd() object {
	return object{
		"MediaTypes": []string{"CD", "DVD"},
		"Image":      b.image,
		"Inserted":   b.image != "",
		"Actions": object{
			"#VirtualMedia.InsertMedia": object{"target": insertPath},
			"#VirtualMedia.EjectMedia":  object{"target": ejectPath},
		},
	}
}

func (b *bmc) setOverride(patch struct{ Boot override }) error {
	next := override{
		Target:   cmp.Or(patch.Boot.Target, b.override.Target),
		Duration: cmp.Or(patch.Boot.Duration, b.override.Duration),
		Mode:     cmp.Or(patch.Boot.Mode, b.override.Mode),
	}
	if !slices.Contains(bootTargets, next.Target) || !slices.Contains(bootDurations, next.Duration) ||
		!slices.Contains(bootModes, next.Mode) {
		return fmt.Errorf("unsupported boot override %v", next)
	}
	b.override = next
	return nil
}

func (b *bmc) reset(request struct{ ResetType string }) error {
	switch request.ResetType {
	case "ForceOff":
		b.machine.powerOff()
		return nil
	case "On":
		return b.switchOn()
	default:
		return fmt.Errorf("unsupported ResetType %q", request.ResetType)
	}
}

func (b *bmc) switchOn() error {
	if b.machine.isOn() {
		return nil
	}
	boot := bootChoice{mode: b.override.Mode, target: b.override.Target}
	switch b.override.Duration {
	case "Disabled":
		boot.target = anywhere
	case "Once":
		b.override.Target, b.override.Duration = anywhere, "Disabled"
	}
	if b.image != "" {
		boot.cd = b.cdFile
	}
	return b.machine.powerOn(boot)
}

func (b *bmc) insert(request struct{ Image string }) error {
	if b.image != "" {
		return errors.New("the drive is not empty")
	}
	response, err := http.Get(request.Image)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the image's server answered %s", response.Status)
	}
	file, err := os.Create(b.cdFile)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, response.Body); err != nil {
		return err
	}
	b.image = request.Image
	return nil
}

func (b *bmc) eject(struct{}) error {
	if b.image == "" {
		return errors.New("the drive is empty")
	}
	b.image = ""
	return os.Remove(b.cdFile)
}

func (b *bmc) hasMedia() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.image != ""
}
