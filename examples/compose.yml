# Two OpenSearch nodes for trying docs/clusters.md:  docker compose -f examples/compose.yml up
# They have no password, and so listen on this machine only. Linux needs "sysctl vm.max_map_count=262144".
x-environment: &environment
  cluster.name: bison
  discovery.seed_hosts: node-1,node-2
  cluster.initial_cluster_manager_nodes: node-1
  OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
  DISABLE_SECURITY_PLUGIN: "true"
  DISABLE_INSTALL_DEMO_CONFIG: "true"

services:
  node-1:
    image: opensearchproject/opensearch:3.5.0
    environment:
      <<: *environment
      node.name: node-1
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["node-1:/usr/share/opensearch/data"]
  node-2:
    image: opensearchproject/opensearch:3.5.0
    environment:
      <<: *environment
      node.name: node-2
    ports: ["127.0.0.1:9201:9200"]
    volumes: ["node-2:/usr/share/opensearch/data"]

volumes:
  node-1:
  node-2:
