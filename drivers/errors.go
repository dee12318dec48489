package drivers

import (
	"errors"
)

// The kinds of failure a caller branches on. A driver's error matches at most one under errors.Is,
// and its text names the address and quotes the device. Any other error is final.
var (
	// ErrUnreachable means no usable answer came: no connection, a timeout or a server error.
	// A write may have happened all the same.
	ErrUnreachable = errors.New("no usable answer")
	// ErrBusy means the device answered that it cannot do this yet.
	ErrBusy = errors.New("busy")
	// ErrPending means the device takes no such change until a reboot has applied one that is staged.
	ErrPending = errors.New("an earlier change waits for a reboot")
	// ErrCredentials means the device refused the login. Repeating it may lock the account.
	ErrCredentials = errors.New("credentials refused")
	// ErrUnsupported means the device or interface cannot do this at all.
	ErrUnsupported = errors.New("not supported")
	// ErrNotFound means the device has no such subscription or indicator.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means the caller's values were refused before anything was changed.
	ErrInvalid = errors.New("invalid request")
)

// Retryable reports whether the same call may succeed later.
func Retryable(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrBusy)
}
