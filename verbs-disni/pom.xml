<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.softverbs</groupId>
    <artifactId>softverbs-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>verbs-disni</artifactId>
  <description>Runs DiSNI programs unmodified on the verbs API.</description>

  <dependencies>
    <dependency>
      <groupId>io.softverbs</groupId>
      <artifactId>verbs-api</artifactId>
    </dependency>
    <dependency>
      <groupId>com.ibm.disni</groupId>
      <artifactId>disni</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
