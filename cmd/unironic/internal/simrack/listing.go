package simrack

import (
	"maps"

	"unironic/drivers/sim"
)

// Listing is what sim prints. With "nodes" alone it is a file for `baremetal create`.
type Listing struct {
	Nodes  []Node          `json:"nodes"`
	Images map[string]File `json:"images"`
}

type Node struct {
	Name          string         `json:"name"`
	Driver        string         `json:"driver"`
	BootInterface string         `json:"boot_interface"`
	DriverInfo    map[string]any `json:"driver_info"`
	Ports         []Port         `json:"ports"`
}

type Port struct {
	Address string `json:"address"`
}

type File struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// List describes the machines and images of a running rack.
func List(rack *sim.Rack) Listing {
	images := rack.Images()
	listing := Listing{Images: map[string]File{
		"disk":     {images.Disk.URL, images.Disk.SHA256},
		"live_iso": {images.LiveISO.URL, images.LiveISO.SHA256},
	}}
	for _, machine := range rack.Machines() {
		info := machine.DriverInfo()
		maps.Copy(info, machine.IPMIDriverInfo())
		info["deploy_kernel"], info["deploy_ramdisk"] = images.Kernel.URL, images.Ramdisk.URL
		info["bootloader"] = images.Bootloader.URL
		listing.Nodes = append(listing.Nodes, Node{
			Name: machine.Name(), Driver: "redfish", BootInterface: "redfish-virtual-media", DriverInfo: info,
			Ports: []Port{{machine.MAC()}},
		})
	}
	return listing
}
