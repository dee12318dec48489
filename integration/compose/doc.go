// Package compose tests the container image and the stack in docker-compose.yml.
// Run it with make test-compose.
//
// Each test has containers, volumes and ports of its own, and removes them: a
// developer's running stack is never touched.
package compose
