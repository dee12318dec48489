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

// watchedCertificate follows a certificate's files, which are replaced when it is renewed.
type watchedCertificate struct {
	certificateFile, keyFile string
	log                      zerolog.Logger

	mutex   sync.Mutex
	content []byte
	loaded  *tls.Certificate
}

func watchCertificate(certificateFile, keyFile string, log zerolog.Logger) (*watchedCertificate, error) {
	watched := &watchedCertificate{certificateFile: certificateFile, keyFile: keyFile, log: log}
	return watched, watched.reload()
}

// current keeps the last good pair while the files are half replaced.
func (w *watchedCertificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err := w.reload(); err != nil {
		w.log.Warn().Err(err).Msg("still using the last good certificate")
	}
	return w.loaded, nil
}

// reload fails only once for the same content.
func (w *watchedCertificate) reload() error {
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
