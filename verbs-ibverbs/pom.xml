<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.softverbs</groupId>
    <artifactId>softverbs-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>verbs-ibverbs</artifactId>
  <description>The verbs API on real adapters, through libibverbs and librdmacm.</description>

  <properties>
    <!-- The first release with the foreign function API. -->
    <maven.compiler.release>22</maven.compiler.release>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.softverbs</groupId>
      <artifactId>verbs-api</artifactId>
    </dependency>
  </dependencies>
</project>
