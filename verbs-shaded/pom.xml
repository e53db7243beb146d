<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.softverbs</groupId>
    <artifactId>softverbs-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>verbs-shaded</artifactId>
  <description>The provider with a relocated Netty and its epoll transport inside, for use beside any other Netty.</description>

  <dependencies>
    <dependency>
      <groupId>io.softverbs</groupId>
      <artifactId>verbs-api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>

    <!-- These go into the jar, and are left out of the POM that is installed. -->
    <dependency>
      <groupId>io.softverbs</groupId>
      <artifactId>verbs-softprovider</artifactId>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <classifier>linux-x86_64</classifier>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <classifier>linux-aarch_64</classifier>
    </dependency>

    <!-- For the consumer project. -->
    <dependency>
      <groupId>io.softverbs</groupId>
      <artifactId>verbs-junit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- Otherwise a second build would shade the shaded jar. -->
          <forceCreation>true</forceCreation>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <artifactSet>
                <includes>
                  <include>io.softverbs:verbs-softprovider</include>
                  <include>io.netty:*</include>
                </includes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>io.netty</pattern>
                  <shadedPattern>io.softverbs.shaded.io.netty</shadedPattern>
                </relocation>
                <!-- Netty finds its native library by the prefix that its package was given. -->
                <relocation>
                  <pattern>META-INF/native/libnetty</pattern>
                  <shadedPattern>META-INF/native/libio_softverbs_shaded_netty</shadedPattern>
                  <rawString>true</rawString>
                </relocation>
                <!--
                  verbs-junit brings the plain provider, which may come first on a class path. The classes that lead to
                  Netty get names of their own, so that it cannot hide them.
                -->
                <relocation>
                  <pattern>io.softverbs.provider.netty</pattern>
                  <shadedPattern>io.softverbs.shaded.netty</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.softverbs.provider.assembly.Devices</pattern>
                  <shadedPattern>io.softverbs.provider.assembly.ShadedDevices</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>io.softverbs.provider.assembly.NetworkDevices</pattern>
                  <shadedPattern>io.softverbs.provider.assembly.ShadedNetworkDevices</shadedPattern>
                </relocation>
              </relocations>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>**/module-info.class</exclude>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                    <exclude>META-INF/INDEX.LIST</exclude>
                    <exclude>META-INF/io.netty.versions.properties</exclude>
                    <exclude>META-INF/maven/**</exclude>
                    <exclude>META-INF/native-image/**</exclude>
                    <exclude>META-INF/services/reactor.*</exclude>
                  </excludes>
                </filter>
                <!-- Shade drops a line that is exactly a relocated class, so this module has that file itself. -->
                <filter>
                  <artifact>io.softverbs:verbs-softprovider</artifact>
                  <excludes>
                    <exclude>META-INF/services/*Factory</exclude>
                  </excludes>
                </filter>
              </filters>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- The descriptor names relocated classes, so javac cannot compile it. -->
      <plugin>
        <groupId>org.moditect</groupId>
        <artifactId>moditect-maven-plugin</artifactId>
        <version>1.3.0.Final</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>add-module-info</goal>
            </goals>
            <configuration>
              <overwriteExistingFiles>true</overwriteExistingFiles>
              <module>
                <moduleInfoFile>src/main/moditect/module-info.java</moduleInfoFile>
              </module>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Installs the artifacts in a repository of their own, and builds src/it/consumer against them. -->
    <profile>
      <id>checks</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-invoker-plugin</artifactId>
            <version>3.10.1</version>
            <configuration>
              <cloneProjectsTo>${project.build.directory}/it</cloneProjectsTo>
              <localRepositoryPath>${project.build.directory}/it-repository</localRepositoryPath>
              <settingsFile>src/it/settings.xml</settingsFile>
              <mergeUserSettings>true</mergeUserSettings>
              <postBuildHookScript>verify</postBuildHookScript>
              <streamLogsOnFailures>true</streamLogsOnFailures>
              <skipInstallation>${skipTests}</skipInstallation>
              <skipInvocation>${skipTests}</skipInvocation>
              <scope>test</scope>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>install</goal>
                  <goal>run</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>interop</id>
      <properties>
        <skipTests>true</skipTests>
      </properties>
    </profile>
  </profiles>
</project>
