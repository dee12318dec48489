package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"unironic/internal/openfiles"
	"unironic/internal/redact"
	"unironic/pxe/cache"
)

var (
	// ErrContainer means that the image is there, and is a container's.
	ErrContainer = errors.New("it is a container image, not a disk image: set deploy_interface to bootc or autodetect")
	// ErrMalformedURL means that no registry was asked.
	ErrMalformedURL = errors.New("the image URL must be oci://host/repository:tag or " +
		"oci://host/repository@sha256:digest, " +
		"with the repository in lower case and any credentials in image_pull_secret")

	errPlainRedirect = errors.New("the registry redirects to a URL without TLS")
)

// explain rewrites a failure, because the library's errors quote signed URLs and the registry's text, which may repeat
// the credentials.
func explain(err error, password string) error {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return explainStatus(answer.StatusCode, password != "")
	}
	switch {
	case errors.Is(err, ErrContainer):
		return ErrContainer
	case errors.Is(err, errdef.ErrNotFound):
		return explainStatus(http.StatusNotFound, password != "")
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return explainStatus(http.StatusUnauthorized, false)
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the registry does not speak HTTPS")
	}
	err = redact.HTTPError(err, password)
	text := err.Error()
	if openfiles.IsShortage(err) {
		return openfiles.AsShortage(errors.New(text))
	}
	if _, network := errors.AsType[net.Error](err); network || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the registry is %w: %s", cache.ErrUnavailable, text)
	}
	return errors.New(text)
}

func explainStatus(status int, hasSecret bool) error {
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case denied && hasSecret:
		return fmt.Errorf("the registry refused image_pull_secret, or has no such repository (HTTP %d)", status)
	case denied:
		return fmt.Errorf("the registry wants credentials in image_pull_secret, or has no such repository (HTTP %d)",
			status)
	case status == http.StatusNotFound:
		return errors.New("the registry has no such repository, tag or digest (HTTP 404)")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout:
		return fmt.Errorf("the registry is %w (HTTP %d)", cache.ErrUnavailable, status)
	default:
		return fmt.Errorf("the registry answered HTTP %d", status)
	}
}
