# apt gets lists of its own, so the host needs no second architecture.
rm -rf aarch64 apt root
mkdir -p aarch64 apt/{lists/partial,cache}
arm64=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
	-o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD/apt/cache")
apt-get "${arm64[@]}" update
kernel=$(apt-cache "${arm64[@]}" depends linux-image-arm64 | grep -o 'linux-image-[0-9].*')
(cd apt && apt-get "${arm64[@]}" download "$kernel" busybox-static)
for package in apt/*.deb; do dpkg -x "$package" apt/files; done
"$recipes/../../../scripts/fetch-loaders" apt/files arm64

cp apt/files/boot/vmlinuz-* aarch64/vmlinuz
cp apt/files/usr/share/unironic/loaders/* aarch64/
tiny_root root "$recipes/probe/init"
cp "$(find apt/files -type f -path '*/bin/busybox')" root/usr/bin/busybox
pack root >aarch64/probe.initrd
rm -rf apt root
