# For the stack in docker-compose.yml:
#   export OS_CLIENT_CONFIG_FILE=deploy/compose/clouds.yaml OS_CLOUD=unironic
clouds:
  unironic:
    auth_type: none
    baremetal_endpoint_override: http://127.0.0.1:6385
