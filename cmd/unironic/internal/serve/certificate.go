package serve

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/rs/zerolog"
)

// reloadingCertificate reads its files at each handshake, so that a renewed certificate needs no restart.
type reloadingCertificate struct {
	certificateFile, keyFile string
	log                      zerolog.Logger

	mutex   sync.Mutex
	content []byte
	loaded  *tls.Certificate
}

func loadCertificate(certificateFile, keyFile string, log zerolog.Logger) (*reloadingCertificate, error) {
	watched := &reloadingCertificate{certificateFile: certificateFile, keyFile: keyFile, log: log}
	return watched, watched.reload()
}

// current returns the last good pair while the files do not match, as when only one has been replaced.
func (w *reloadingCertificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err := w.reload(); err != nil {
		w.log.Warn().Err(err).Msg("still using the last good certificate")
	}
	return w.loaded, nil
}

// reload reports an error only once for the same content, so that the log is not flooded.
func (w *reloadingCertificate) reload() error {
	certificate, certificateErr := os.ReadFile(w.certificateFile)
	key, keyErr := os.ReadFile(w.keyFile)
	content := bytes.Join([][]byte{certificate, key}, []byte{0})
	if bytes.Equal(content, w.content) {
		return nil
	}
	w.content = content
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return fmt.Errorf("read the TLS certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return fmt.Errorf("the TLS certificate %s with the key %s: %w", w.certificateFile, w.keyFile, err)
	}
	w.loaded = &pair
	return nil
}
