package model

// BootFiles is what one conductor has found out about its default kernels, ramdisks and loaders, by their names.
type BootFiles map[string]BootFile

// BootFile is the state of one such file. The zero value means that nothing is known against it.
type BootFile struct {
	// Arch is the architecture that the file's own bytes name.
	Arch string `json:"arch,omitempty"`
	// Problem says why the file cannot be had. Retryable is true if it may go away by itself, as an outage does.
	Problem   string `json:"problem,omitempty"`
	Retryable bool   `json:"retryable,omitempty"`
}
