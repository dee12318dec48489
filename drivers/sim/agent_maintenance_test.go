package sim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSoftwareRAID(t *testing.T) {
	t.Parallel()
	r := runningAgent(t, MachineConfig{
		Disks: []Disk{{Name: "/dev/sda", SizeGiB: 101, ImageSHA256: "old"}, {Name: "/dev/sdb", SizeGiB: 101}},
	})
	logical := func(level string, size any) object {
		return object{"controller": "software", "raid_level": level, "size_gb": size}
	}
	clean := func(step string, disks ...object) answer {
		node := bareNode()
		node["target_raid_config"] = object{"logical_disks": disks}
		return r.run("clean.execute_clean_step", stepParams(step, nil, node))
	}
	r.ends(clean(createRAID), statusSucceeded, `"clean_result":{}`)
	r.ends(clean(createRAID, logical("0", 10)), statusFailed, "RAID-1")
	r.ends(clean(createRAID, logical("1", 10)), statusFailed, "Partitions detected")
	r.ends(clean("erase_devices_metadata"), statusSucceeded, "")
	r.ends(clean(createRAID, logical("1", 10), logical("5", "MAX")), statusFailed, "of 2 disks")
	r.ends(clean(createRAID, logical("1", 10), logical("0", "MAX")), statusSucceeded, `"clean_result":{"logical_disks"`)
	both := []string{"/dev/sda", "/dev/sdb"}
	assert.Equal(t, []SoftwareRAID{{"/dev/md0", "1", 10, both}, {"/dev/md1", "0", 180, both}},
		r.Snapshot().SoftwareRAID)
	r.ends(clean(createRAID, logical("1", 10)), statusFailed, "Partitions detected")

	mirror := logical("1", "MAX")
	mirror["physical_disks"] = []object{{"size": "> 50"}, {"size": "> 50"}}
	apply := stepParams(applyRAID, object{"raid_config": object{"logical_disks": []object{mirror}}}, bareNode())
	r.ends(r.run("deploy.execute_deploy_step", apply), statusSucceeded, "")
	image := r.rack.Images().Disk
	write := stepParams(writeImageStep,
		object{"image_info": object{"id": "i", "urls": []string{image.URL}, "checksum": image.SHA256}}, bareNode())
	r.ends(r.run("deploy.execute_deploy_step", write), statusSucceeded, "device /dev/md0")
	r.ends(clean(deleteRAID), statusSucceeded, `"clean_result":null`)
	assert.Equal(t, []DiskContents{{Name: "/dev/sda"}, {Name: "/dev/sdb"}}, r.Snapshot().Disks)
}

func TestPartitionImageBehindAuthorization(t *testing.T) {
	t.Parallel()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer pull" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "root")
	}))
	defer registry.Close()
	r := runningAgent(t, MachineConfig{})
	info := object{
		"id": "i", "urls": []string{registry.URL}, "checksum": sha256Hex([]byte("root")), "image_type": "partition",
		"swap_mb": 0, "ephemeral_mb": 0, "ephemeral_format": nil, "preserve_ephemeral": false,
	}
	write := func() answer {
		return r.run("deploy.execute_deploy_step", stepParams(writeImageStep, object{"image_info": info}, bareNode()))
	}
	r.ends(write(), statusFailed, "root_mb")
	info["root_mb"] = 10240
	r.ends(write(), statusFailed, "status code 401")
	info["image_request_authorization"] = base64.StdEncoding.EncodeToString([]byte("Bearer pull"))
	r.ends(write(), statusSucceeded, "")
	_, err := firmware{machine: r.Machine}.loadDisk()
	require.ErrorContains(t, err, "no boot loader")

	root := field[string](r.run("standby.get_partition_uuids", object{}).body, "command_result", "root uuid")
	r.ends(r.run("image.install_bootloader", object{"root_uuid": "other"}), statusFailed, "No partition with UUID")
	r.ends(r.run("image.install_bootloader", object{"root_uuid": root}), statusSucceeded, "")
	assert.Equal(t, Partitions{RootUUID: root, RootMB: 10240}, r.reboot().Installed.Partitions)
}

func TestRescueAndLockdownStopTheAPI(t *testing.T) {
	t.Parallel()
	retire := func(command string, params object) Snapshot {
		r := runningAgent(t, MachineConfig{})
		r.ends(r.run(command, params), statusSucceeded, "")
		require.Eventually(t, func() bool {
			_, err := request(r.trust, http.MethodGet, r.url+"/v1/status", nil)
			return err != nil
		}, waitTimeout, poll)
		return r.Snapshot()
	}
	rescued := retire("rescue.finalize_rescue", object{"rescue_password": "$5$x", "hashed": true})
	assert.Equal(t, []any{RunningRescue, "$5$x", true}, []any{
		rescued.Running, rescued.RescuePassword, rescued.RescuePasswordHashed,
	})
	locked := retire("system.lockdown", object{})
	assert.True(t, locked.LockedDown && locked.PoweredOn)
}
