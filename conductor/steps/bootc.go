package steps

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/openfiles"
	"unironic/internal/redact"
	"unironic/pxe/oci"
)

// checkContainerImage refuses a disk image. Any other trouble is only a doubt: the agent may have mirrors, logins and
// routes that we lack, and it pulls the image before it touches the disk.
func (r *Run) checkContainerImage(ctx context.Context) error {
	source, err := plan.ContainerImage(r.Node)
	if err != nil {
		return err
	}
	switch _, err := oci.Resolve(ctx, r.ociRequest(source)); {
	case err == nil:
		return fmt.Errorf("%s is a disk image, and bootc installs containers: "+
			"set deploy_interface to direct or autodetect", redact.URL(source))
	case errors.Is(err, oci.ErrMalformedURL), openfiles.IsShortage(err), ctx.Err() != nil:
		return err
	case !errors.Is(err, oci.ErrContainer):
		r.warn("container_image_unchecked", fmt.Sprintf(
			"The deploy goes on, though the conductor could not check the container image: %v.", err))
	}
	r.useContainerImage(source)
	return nil
}

// useContainerImage keeps the URL's tag, since bootc takes the installed system's updates from it.
func (r *Run) useContainerImage(source string) {
	r.Plan.ContainerImage = source
	if info := r.Node.InstanceInfo; model.Text(info, "image_checksum")+model.Text(info, "image_os_hash_value") != "" {
		r.warn("checksum_ignored",
			"A bootc deploy checks no checksum. To fix the image, end image_source with @sha256:DIGEST.")
	}
}

// bootcArguments are the arguments of the agent's execute_bootc_install step, which demands all three.
func (r *Run) bootcArguments(ctx context.Context) (model.Object, error) {
	arguments := model.Object{"image_source": r.Plan.ContainerImage, "configdrive": nil, "oci_pull_secret": nil}
	if auth := oci.EncodedLogin(r.ociRequest(r.Plan.ContainerImage).PullSecret); auth != "" {
		arguments["oci_pull_secret"] = base64.StdEncoding.EncodeToString([]byte(auth))
	}
	configDrive, err := r.configDrive(ctx)
	if configDrive != "" {
		arguments["configdrive"] = configDrive
	}
	return arguments, err
}
