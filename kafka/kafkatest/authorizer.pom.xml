<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of the first authorizer that matches ranges of hosts. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kastellan</groupId>
  <artifactId>kafkatest-authorizer</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-metadata</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>
