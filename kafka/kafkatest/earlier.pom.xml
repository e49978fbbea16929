<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of an earlier release's broker and tools. The tests fill in the release. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kastellan</groupId>
  <artifactId>kafkatest-earlier</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.12</artifactId>
      <version>@RELEASE@</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-tools</artifactId>
      <version>@RELEASE@</version>
    </dependency>
  </dependencies>
</project>
