package agent

import "encoding/json"

// ImageInfo is the image_info argument of the write_image step.
type ImageInfo struct {
	// ID becomes a file name in the ramdisk.
	ID              string   `json:"id"`
	URLs            []string `json:"urls"`
	NodeUUID        string   `json:"node_uuid"`
	DiskFormat      string   `json:"disk_format,omitempty"`
	StreamRawImages bool     `json:"stream_raw_images"`

	HashAlgorithm string `json:"os_hash_algo,omitempty"`
	HashValue     string `json:"os_hash_value,omitempty"`

	// Authorization is the value of that header, in base64.
	Authorization string `json:"image_request_authorization,omitempty"`

	// Proxies maps "http" and "https" to the proxy for such URLs.
	Proxies map[string]string `json:"proxies,omitempty"`
	NoProxy string            `json:"no_proxy,omitempty"`

	// ImageType is "partition" for an image that needs a Layout.
	ImageType string `json:"image_type,omitempty"`
	*Layout
}

// MarshalJSON keeps the struct from the commands' fast encoder, which applies omitempty behind an embedded pointer to
// the wrong memory.
func (i ImageInfo) MarshalJSON() ([]byte, error) {
	type plain ImageInfo
	return json.Marshal(plain(i))
}

// Layout says how to partition the disk around a partition image. The agent demands the sizes and
// the ephemeral settings even when they are zero.
type Layout struct {
	RootGB            int64  `json:"root_gb"`
	RootMB            int64  `json:"root_mb"`
	SwapMB            int64  `json:"swap_mb"`
	EphemeralMB       int64  `json:"ephemeral_mb"`
	EphemeralFormat   string `json:"ephemeral_format"`
	PreserveEphemeral bool   `json:"preserve_ephemeral"`
	BootMode          string `json:"deploy_boot_mode,omitempty"`
	BootOption        string `json:"boot_option,omitempty"`
	DiskLabel         string `json:"disk_label,omitempty"`
}
