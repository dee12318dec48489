package ironicimage

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"

	"unironic/cmd/unironic/internal/atomicfile"
	"unironic/internal/authorities"
)

func (s *Service) bmcBundle() string { return filepath.Join(s.credentialFolder, "bmc-ca.pem") }

// trustBMCAuthorities leaves a site's own OS_REDFISH__VERIFY_CA alone.
func (s *Service) trustBMCAuthorities() error {
	if _, err := authorities.Read(s.BMCAuthorities); err == nil && s.Flags["redfish-verify-ca"] == "" {
		s.Flags["redfish-verify-ca"] = s.bmcBundle()
	}
	return s.storeBMCBundle()
}

// storeBMCBundle joins the BMCs' authorities with the system's, in a file that the conductor reads again when it
// changes. The operator does not restart the pod for a renewed one.
func (s *Service) storeBMCBundle() error {
	if s.BMCAuthorities == "" {
		return nil
	}
	// A system may have none. A damaged entry is skipped when the bundle is read.
	bundle, _ := os.ReadFile(cmp.Or(s.container.text("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt"))
	bundle = append(bundle, '\n')
	own, _ := authorities.Read(s.BMCAuthorities) // The next look tries again.
	for _, certificate := range own {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	if stored, err := os.ReadFile(s.bmcBundle()); err == nil && bytes.Equal(stored, bundle) {
		return nil
	}
	return atomicfile.Replace(s.bmcBundle(), func(file io.Writer) error {
		_, err := file.Write(bundle)
		return err
	})
}
